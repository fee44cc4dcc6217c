// Chooses which allocations to record. Samples fall on the stream of allocated bytes as a Poisson process, and a block
// takes up one byte more than its size, so that an empty one can be chosen too.
#pragma once

#include "interpose/link/state.h"

namespace tracelens {

// True if the block is certainly not recorded. Never true when every allocation is.
[[gnu::always_inline]] inline bool skip_allocation(size_t size) {
  uint64_t& gap = this_thread().bytes_until_sample;
  if (size >= gap) return false;
  gap -= size + 1;
  return true;
}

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
