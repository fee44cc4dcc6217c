// How much of its new blocks a thread may search for stale addresses (see hooks/stale_addresses.h).
//
// Searching a small block costs half as much as recording it, and a program can take large buffers far faster than they
// can be searched. So a thread starts with an allowance that most programs never use up, and it comes back at a rate
// that costs about one percent of the thread's time. A stack that is new is served regardless, so that a busy loop does
// not use up the share of the rare allocations, which are the likelier to last.
#pragma once

#include "interpose/link/state.h"

namespace tracelens::clearing_allowance {

inline constexpr uint32_t kBytes = 8 << 20;

[[gnu::always_inline]] inline bool is_left() { return this_thread().bytes_cleared < kBytes; }

// `bytes` is at most a page. The last request may overdraw.
inline bool take(size_t bytes) {
  constexpr uint32_t kCostOfEach = 64;
  if (!is_left()) return false;
  this_thread().bytes_cleared += bytes + kCostOfEach;
  return true;
}

inline void grant_for_new_stack(size_t block_bytes) {
  constexpr size_t kMost = 256 << 10;
  constexpr size_t kPage = 4096;
  const auto least = static_cast<uint32_t>(block_bytes < kPage   ? block_bytes + 1
                                           : block_bytes < kMost ? block_bytes + 4 * kPage
                                                                 : kMost);
  if (this_thread().bytes_cleared > kBytes - least) this_thread().bytes_cleared = kBytes - least;
}

[[gnu::always_inline]] inline void renew(protocol::Ticks now) {
  constexpr uint64_t kTicksPerByte = 32;
  constexpr uint64_t kWorthRenewing = 16384;
  ThreadState& thread = this_thread();
  const uint64_t earned = (static_cast<uint64_t>(now) - thread.cleared_since) / kTicksPerByte;
  if (earned < kWorthRenewing) return;
  thread.cleared_since = static_cast<uint64_t>(now);
  thread.bytes_cleared -= earned < thread.bytes_cleared ? earned : thread.bytes_cleared;
}

}  // namespace tracelens::clearing_allowance
