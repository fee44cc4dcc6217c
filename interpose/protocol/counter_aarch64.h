#pragma once

#include <cstdint>

namespace tracelens::protocol {

// Some counters tick only every 40 ns.
inline constexpr bool kCounterIsCoarse = true;

// The barriers keep the reading after earlier memory accesses, and before later ones.
inline uint64_t read_counter() {
  uint64_t ticks = 0;
  asm volatile("dsb ish; isb; mrs %0, cntvct_el0; isb" : "=r"(ticks)::"memory");
  return ticks;
}

}  // namespace tracelens::protocol
