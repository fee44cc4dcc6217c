#pragma once

#include <cstdint>

namespace tracelens::protocol {

// No block passes from one core to another within a tick.
inline constexpr bool kCounterIsCoarse = false;

// Without the fence, the counter can be read while an earlier load still waits on a cache miss.
inline uint64_t read_counter() {
  uint32_t low = 0;
  uint32_t high = 0;
  asm volatile("lfence; rdtsc" : "=a"(low), "=d"(high)::"memory");
  return uint64_t{high} << 32 | low;
}

}  // namespace tracelens::protocol
