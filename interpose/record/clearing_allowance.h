// How much of its large new blocks a thread may search for stale addresses (see hooks/stale_addresses.h).
//
// A program that leaves its buffers mostly unused can take them far faster than they can be searched. So a thread has
// an allowance that other programs never use up, and that comes back at a rate which costs a small share of its time.
// A stack that is new is served regardless, so that a busy loop does not use up the share of the rare allocations,
// which are the likelier to last.
#pragma once

#include "interpose/link/state.h"
#include "interpose/protocol/clock.h"

namespace tracelens::clearing_allowance {

inline constexpr uint64_t kBytes = 128 << 20;

// A search that has begun may overdraw it.
inline bool is_left() {
  constexpr uint64_t kTicksPerByte = 8;
  ThreadState& thread = this_thread();
  if (thread.bytes_cleared < kBytes || inherited.settings.clears_every_block) return true;
  if (inherited.has_no_clock) return false;
  const auto now = static_cast<uint64_t>(protocol::now(inherited.settings));
  const uint64_t earned = (now - std::exchange(thread.cleared_since, now)) / kTicksPerByte;
  thread.bytes_cleared -= earned < thread.bytes_cleared ? earned : thread.bytes_cleared;
  return thread.bytes_cleared < kBytes;
}

// Blocks of middling size are mostly used in full, and are where a program keeps its pointers. They count for less.
// A thread that overdraws has its blocks passed over anyway, so it is left with a smaller share of its time still.
inline void take(size_t searched_bytes, size_t block_bytes) {
  constexpr size_t kMiddling = 32 << 10;
  constexpr size_t kOverdraftFactor = 16;
  uint64_t& cleared = this_thread().bytes_cleared;
  cleared += block_bytes <= kMiddling ? searched_bytes / 4 : searched_bytes * (cleared < kBytes ? 1 : kOverdraftFactor);
}

inline void grant_for_new_stack() {
  if (this_thread().bytes_cleared >= kBytes) this_thread().bytes_cleared = kBytes - 1;
}

}  // namespace tracelens::clearing_allowance
