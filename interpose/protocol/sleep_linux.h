#pragma once

#include <atomic>
#include <climits>
#include <cstdint>
#include <ctime>

#include "interpose/protocol/system_call_linux.h"

namespace tracelens::protocol {

inline constexpr int kFutexWait = 0;
inline constexpr int kFutexWake = 1;

inline void sleep_on(std::atomic<uint32_t>& word, uint32_t expected, uint64_t timeout_ns) {
  const auto is_refused = [](long result) { return result < 0 && errno == kRefusedCall; };
  const timespec timeout{static_cast<time_t>(timeout_ns / 1'000'000'000),
                         static_cast<long>(timeout_ns % 1'000'000'000)};
  if (!is_refused(system_call(SYS_futex, &word, kFutexWait, expected, &timeout))) return;
  // In a sandbox the caller's loop polls, as gently as the filter allows.
  timespec nap{0, 100'000};
  if (is_refused(system_call(SYS_ppoll, nullptr, 0, &nap, nullptr, 8))) system_call(SYS_sched_yield);
}

inline void wake(std::atomic<uint32_t>& word) { system_call(SYS_futex, &word, kFutexWake, INT_MAX); }

}  // namespace tracelens::protocol
