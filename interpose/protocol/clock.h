// The clock that orders events between threads. The library and the collector read the same one.
#pragma once

#include <ctime>

#include "interpose/protocol/handshake.h"
#include "interpose/protocol/records.h"

#if defined(__x86_64__)
#include "interpose/protocol/counter_x86_64.h"
#else
#include "interpose/protocol/counter_aarch64.h"
#endif

namespace tracelens::protocol {

inline uint64_t monotonic_ns() {
  timespec time{};
  clock_gettime(CLOCK_MONOTONIC, &time);
  return static_cast<uint64_t>(time.tv_sec) * 1'000'000'000 + static_cast<uint64_t>(time.tv_nsec);
}

inline Ticks now(const Settings& settings) {
  return Ticks{(settings.use_os_clock ? monotonic_ns() : read_counter()) - settings.origin_ticks};
}

// A reading that the clock has already left behind, so whatever follows from it is stamped strictly later.
inline Ticks unique_stamp(const Settings& settings) {
  const Ticks stamp = now(settings);
  if (kCounterIsCoarse || settings.use_os_clock) {
    while (now(settings) == stamp) {
    }
  }
  return stamp;
}

}  // namespace tracelens::protocol
