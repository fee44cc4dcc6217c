// Return address to Rule. An entry is one word, so threads and signal handlers share the cache with no lock.
#pragma once

#include <atomic>
#include <cstddef>

#include "interpose/unwind/rule.h"

namespace tracelens::unwind {

// Valid when all its bytes are zero.
class RuleCache {
 public:
  [[gnu::always_inline]] Rule find(uintptr_t return_address) {
    const uintptr_t pc = cpu::code_address(return_address);
    const uint64_t entry = near_[pc % kNearEntries].load(std::memory_order_acquire);
    if (entry >> Rule::kBits == tag(pc)) [[likely]] {
      return Rule(static_cast<uint32_t>(entry));
    }
    return find_slowly(pc);
  }

  // For when code is unloaded, or gets another table. Returns whether it had any rule for that code.
  bool forget(uintptr_t start, uintptr_t end);

 private:
  static constexpr int kIndexBits = 14;
  static constexpr size_t kNearEntries = size_t{1} << kIndexBits;
  static constexpr size_t kWays = 8;

  // Never 0, which is an empty entry. An address past 48 bits matches no entry.
  static uint64_t tag(uintptr_t pc) { return (pc >> kIndexBits) + 1; }
  Rule find_slowly(uintptr_t pc);

  std::atomic<uint64_t> near_[kNearEntries];
  // What was pushed out of `near_`. A small program never touches these pages.
  std::atomic<uint64_t> evicted_[kNearEntries][kWays];
};

}  // namespace tracelens::unwind
