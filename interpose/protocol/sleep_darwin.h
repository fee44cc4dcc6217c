#pragma once

#include <atomic>
#include <cstdint>

// libSystem's calls under libc++'s atomic waits. Their public form, os_sync_wait_on_address, needs macOS 14.4.
extern "C" int __ulock_wait(uint32_t operation, void* address, uint64_t value, uint32_t timeout_us);  // NOLINT
extern "C" int __ulock_wake(uint32_t operation, void* address, uint64_t value);                       // NOLINT

namespace tracelens::protocol {

inline constexpr uint32_t kCompareAndWaitShared = 3;

inline void sleep_on(std::atomic<uint32_t>& word, uint32_t expected, uint64_t timeout_ns) {
  // 0 would mean for ever.
  const uint64_t timeout_us = timeout_ns / 1000 + 1;
  __ulock_wait(kCompareAndWaitShared, &word, expected, timeout_us < UINT32_MAX ? uint32_t(timeout_us) : UINT32_MAX);
}

inline void wake(std::atomic<uint32_t>& word) {
  constexpr uint32_t kWakeAll = 0x100;
  __ulock_wake(kCompareAndWaitShared | kWakeAll, &word, 0);
}

}  // namespace tracelens::protocol
