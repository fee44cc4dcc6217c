// Chooses which allocations to record. Samples fall on the stream of allocated bytes as a Poisson process, and a block
// takes up one byte more than its size, so that an empty one can be chosen too.
#pragma once

#include "interpose/link/state.h"

namespace tracelens {

// True if the block is certainly not recorded. Never true when every allocation is.
[[gnu::always_inline]] inline bool skip_allocation(size_t size) {
  uint64_t& gap = this_thread().bytes_until_sample;
  uint64_t left = 0;
  if (__builtin_sub_overflow(gap, size, &left) || left <= inherited.sample_floor) return false;
  gap = left - 1;
  return true;
}

inline constexpr uint64_t kLongestGap = uint64_t{1} << 46;

// For a new session. No thread can reach the gaps of the others, so this moves the floor above them all.
inline void void_all_gaps() { inherited.sample_floor += kLongestGap; }

bool draw_sample(size_t size);

// Gives the thread random numbers of its own. Forked children would otherwise all make their parent's choices.
inline void reseed_sampler() {
  this_thread().random = 0;
  this_thread().bytes_until_sample = 0;
}

// For a block that skip_allocation() did not skip.
[[gnu::always_inline]] inline bool is_recorded(size_t size) {
  return !inherited.skips_unknown_frees || draw_sample(size);
}

}  // namespace tracelens
