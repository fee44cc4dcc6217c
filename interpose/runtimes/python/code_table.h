// Gives each code object an id, and tells the collector its name and lines before any stack needs them.
//
// A code object's address may be another's once it is freed, so an address is trusted only while its free would be
// seen.
#pragma once

#include <atomic>
#include <cstdint>

#include "interpose/runtimes/python/interpreter.h"

namespace tracelens::python {

// For a code object that the calling thread is running, and which therefore stays alive.
uint32_t id_of_code(uintptr_t code);

// In a forked child, whose collector entry has heard of none. The caller holds the ProcessLock.
void forget_all_code();

// Takes no lock, and costs one line of the cache for each free.
class CodeTable {
 public:
  // Each free that gets past the FreeFilter, in the domain of Python's allocator that code objects are from.
  [[gnu::always_inline]] static void note_free(const void* block) {
    if (!sees_frees()) [[unlikely]] {
      sees_frees_.store(true, std::memory_order_relaxed);
    }
    const auto address = reinterpret_cast<uintptr_t>(block);
    for (Entry& entry : set_of(address).entries) {
      if (entry.load(std::memory_order_relaxed) >> kIdBits == key_of(address)) [[unlikely]] {
        replace(entry, address, 0);
      }
    }
  }

  // For an allocator that leaves a block's contents alone until it is freed. Its type is in the cache then.
  [[gnu::always_inline]] static bool needs_free_of_intact(const void* block) {
    const auto address = reinterpret_cast<uintptr_t>(block);
    // The two words of an aligned object's header are in one page, however small the block.
    const bool is_readable = address != 0 && address % (2 * sizeof address) == 0 && header_bytes_ == 0 &&
                             interpreter.offsets.object_type == sizeof address;
    return !is_readable || read(address + sizeof address) == interpreter.code_type || !sees_frees();
  }
  [[gnu::always_inline]] static void note_free_of_intact(const void* block) {
    if (needs_free_of_intact(block)) note_free(block);
  }

  // How far a code object lies into its block, behind the header of Python's debugging allocator.
  static void set_header_bytes(uintptr_t bytes) { header_bytes_ = bytes; }
  // False until the first free, and for ever if the program has replaced the allocator.
  static bool sees_frees() { return sees_frees_.load(std::memory_order_relaxed); }
  // Changes whenever an address that has had an id may have come to mean something else.
  static uint64_t epoch() { return epoch_.load(std::memory_order_relaxed); }

  static constexpr int kIdBits = 30;
  static constexpr uint64_t kIdMask = (uint64_t{1} << kIdBits) - 1;

  static uint32_t find(uintptr_t code);  // 0 if it is not there.
  static void add(uintptr_t code, uint32_t id);

 private:
  using Entry = std::atomic<uint64_t>;  // The key above the id, or 0.
  struct alignas(32) Set {
    Entry entries[4];
  };
  // No two code objects start within 128 bytes, and neighbouring blocks share a set.
  static constexpr int kGrainBits = 7;
  static constexpr int kSetBits = 12;
  static constexpr int kHighShift = kGrainBits + kSetBits;

  static Set& set_of(uintptr_t block) { return sets_[(block >> kGrainBits) % (1 << kSetBits)]; }
  // The bits of the address that the set does not tell, and one that no empty entry has.
  static uint64_t key_of(uintptr_t block) { return (block >> kHighShift << 5) | (block >> 2 & 30) | 1; }
  // `block` is any address of the entry's set.
  static void replace(Entry& entry, uintptr_t block, uint64_t value);

  static inline constinit Set sets_[1 << kSetBits]{};
  static inline constinit std::atomic<uint64_t> epoch_{0};
  static inline constinit std::atomic<bool> sees_frees_{false};
  static inline constinit uintptr_t header_bytes_ = 0;
};

}  // namespace tracelens::python
