#pragma once

#include <sys/syscall.h>
#include <unistd.h>

#include <atomic>
#include <climits>
#include <cstdint>
#include <ctime>

namespace tracelens::protocol {

inline void sleep_on(std::atomic<uint32_t>& word, uint32_t expected, uint64_t timeout_ns) {
  constexpr int kFutexWait = 0;
  const timespec timeout{static_cast<time_t>(timeout_ns / 1'000'000'000),
                         static_cast<long>(timeout_ns % 1'000'000'000)};
  syscall(SYS_futex, &word, kFutexWait, expected, &timeout);
}

inline void wake(std::atomic<uint32_t>& word) {
  constexpr int kFutexWake = 1;
  syscall(SYS_futex, &word, kFutexWake, INT_MAX);
}

}  // namespace tracelens::protocol
