// What the library and the collector tell each other of a process's seccomp filters.
#pragma once

#include <atomic>
#include <cstdint>

namespace tracelens::protocol {

struct SandboxBoard {
  static constexpr uint32_t kUnknownFilter = 0xb7f17e25;

  std::atomic<uint32_t> known_filters;      // The library counts a filter before it is installed.
  std::atomic<uint32_t> verdict;            // kUnknownFilter, once the collector has seen the kernel count more.
  std::atomic<uint32_t> has_refused_probe;  // Memory could not be tested before a read, so some stacks end early.

  bool has_unknown_filter() const { return verdict.load(std::memory_order_relaxed) == kUnknownFilter; }
};

}  // namespace tracelens::protocol
