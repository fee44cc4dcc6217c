// One bit for each address at which a recorded block starts.
//
// The collector knows every block, but too late for two things that the program must decide at a free: whether the
// block was sampled, and whether the free looks wrong and so needs a stack before libc aborts on it.
#pragma once

#include <atomic>
#include <cstddef>
#include <cstdint>

#include "interpose/link/free_filter.h"
#include "interpose/protocol/shared_memory.h"

namespace tracelens {

class LiveMap {
 public:
  // Blocks start at multiples of 2^`alignment_bits`. False if there is no memory.
  // A sparse map is one of samples, and no thread may claim to be alone with it.
  bool create(unsigned alignment_bits, bool is_sparse);
  uintptr_t address() const { return reinterpret_cast<uintptr_t>(leaves_); }

  // Maps the bits for the addresses around this one now, as that may not be possible later.
  void reserve(const void* address) {
    if (leaf_of(address) == nullptr) grow(leaf_of(address));
  }

  [[gnu::always_inline]] bool contains(const void* block) const {
    const Bit bit = locate(block);
    return bit.word != nullptr && (bit.word->load(std::memory_order_relaxed) & bit.mask) != 0;
  }

  // A thread that is `alone` needs no atomic read-modify-write.
  template <class Pointer>
  [[gnu::always_inline]] void add(const Pointer& block, bool alone) {
    Bit bit = locate(block);
    if (bit.word == nullptr) [[unlikely]] {
      if (!grow(leaf_of(block))) return;
      bit = locate(block);
    }
    if (alone) {
      bit.word->store(bit.word->load(std::memory_order_relaxed) | bit.mask, std::memory_order_relaxed);
    } else {
      const bool is_new = (bit.word->fetch_or(bit.mask, std::memory_order_relaxed) & bit.mask) == 0;
      if (is_sparse_ && is_new) FreeFilter::add(block);
    }
  }

  // Returns whether the block was there.
  [[gnu::always_inline]] bool remove(const void* block, bool alone) {
    const Bit bit = locate(block);
    if (bit.word == nullptr) return false;
    const uint64_t bits = bit.word->load(std::memory_order_relaxed);
    if ((bits & bit.mask) == 0 || reinterpret_cast<uintptr_t>(block) % (1U << alignment_bits_) != 0) return false;
    if (alone) {
      bit.word->store(bits & ~bit.mask, std::memory_order_relaxed);
    } else {
      const bool was_there = (bit.word->fetch_and(~bit.mask, std::memory_order_relaxed) & bit.mask) != 0;
      if (is_sparse_ && was_there) FreeFilter::remove(block);
    }
    return true;
  }

 private:
  using Word = std::atomic<uint64_t>;
  static constexpr unsigned kLeafBits = protocol::kLiveMapLeafBits;
  static constexpr size_t kLeaves = protocol::kLiveMapLeaves;

  struct Bit {
    Word* word;
    uint64_t mask;
  };

  std::atomic<Word*>& leaf_of(const void* block) const {
    return leaves_[(reinterpret_cast<uintptr_t>(block) >> kLeafBits) % kLeaves];
  }
  [[gnu::always_inline]] Bit locate(const void* block) const {
    Word* leaf = leaf_of(block).load(std::memory_order_relaxed);
    const uintptr_t number = (reinterpret_cast<uintptr_t>(block) % (1U << kLeafBits)) >> alignment_bits_;
    return {leaf == nullptr ? nullptr : leaf + number / 64, uint64_t{1} << number % 64};
  }
  bool grow(std::atomic<Word*>& place);

  std::atomic<Word*>* leaves_;
  unsigned alignment_bits_;
  bool is_sparse_;
};

}  // namespace tracelens
