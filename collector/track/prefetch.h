#pragma once

namespace tracelens::track {

// GCC takes a function that only prefetches for one with no effect, and drops its calls.
[[gnu::always_inline]] inline void prefetch(const void* address) {
  __builtin_prefetch(address);
  asm volatile("");
}

}  // namespace tracelens::track
