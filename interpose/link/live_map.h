// One bit for each address at which a recorded block starts.
//
// The collector knows every block, but too late for two things that the program must decide at a free: whether the
// block was sampled, and whether the free looks wrong and so needs a stack before libc aborts on it.
#pragma once

#include <atomic>
#include <cstddef>
#include <cstdint>

#include "interpose/link/free_filter.h"
#include "interpose/protocol/inherited_heap.h"

namespace tracelens {

// `plain` is the usual run: every block of glibc's allocator is recorded, and no event is described. Given as a
// constant, it lets the compiler drop the tests for all else. `other_heap` does as much for the map of Heap::other.
enum class Tracing : uint8_t { any, plain, other_heap };

class LiveMap {
 public:
  // False if there is no memory. A sparse map is one of samples, and no thread may claim to be alone with it.
  bool create(protocol::LiveMapFormat format, bool is_sparse);
  // Forgets every block, and gives back the memory. Other threads may be using the map.
  void clear();
  uintptr_t address() const { return reinterpret_cast<uintptr_t>(leaves_); }

  // Maps the bits for the addresses around this one now, as that may not be possible later.
  void reserve(const void* address) {
    if (leaf_of(address) == nullptr) grow(leaf_of(address));
  }

  [[gnu::always_inline]] bool contains(const void* block, Tracing tracing = Tracing::any) const {
    const Bit bit = locate(block, tracing);
    return bit.word != nullptr && (bit.word->load(std::memory_order_relaxed) & bit.mask) != 0;
  }

  // A thread that is `alone` needs no atomic read-modify-write.
  template <class Pointer>
  [[gnu::always_inline]] void add(const Pointer& block, size_t size, bool alone, Tracing tracing = Tracing::any) {
    Bit bit = locate(block, tracing);
    if (bit.word == nullptr) [[unlikely]] {
      if (!grow(leaf_of(block))) return;
      bit = locate(block, tracing);
    }
    uint64_t bits = bit.word->load(std::memory_order_relaxed);
    if (alone) return bit.word->store(with_size(bits, size, tracing) | bit.mask, std::memory_order_relaxed);
    while (
        !bit.word->compare_exchange_weak(bits, with_size(bits, size, tracing) | bit.mask, std::memory_order_relaxed)) {
    }
    if (tracing != Tracing::plain && is_sparse_ && (bits & bit.mask) == 0) FreeFilter::add(block);
  }

  // Returns whether the block was there.
  [[gnu::always_inline]] bool remove(const void* block, bool alone, Tracing tracing = Tracing::any) {
    const Bit bit = locate(block, tracing);
    if (bit.word == nullptr) return false;
    const uint64_t bits = bit.word->load(std::memory_order_relaxed);
    if ((bits & bit.mask) == 0 || reinterpret_cast<uintptr_t>(block) % (1U << format(tracing).alignment_bits) != 0)
      return false;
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
  [[gnu::always_inline]] protocol::LiveMapFormat format(Tracing tracing) const {
    if (tracing == Tracing::any) return format_;
    return tracing == Tracing::plain ? protocol::kGlibcLiveMap : protocol::kSizedLiveMap;
  }
  [[gnu::always_inline]] Bit locate(const void* block, Tracing tracing = Tracing::any) const {
    Word* leaf = leaf_of(block).load(std::memory_order_relaxed);
    const uintptr_t number = (reinterpret_cast<uintptr_t>(block) % (1U << kLeafBits)) >> format(tracing).alignment_bits;
    const uintptr_t mask = tracing == Tracing::any ? position_mask_ : (1U << format(tracing).log_of_bits_in_word) - 1;
    return {leaf == nullptr ? nullptr : leaf + (number >> format(tracing).log_of_bits_in_word),
            uint64_t{1} << (number & mask) % 64};
  }
  [[gnu::always_inline]] uint64_t with_size(uint64_t word, size_t size, Tracing tracing) const {
    if (!format(tracing).has_sizes()) return word;
    const uint64_t starts = static_cast<uint32_t>(word);
    const uint64_t units = size / protocol::kLiveMapSizeUnit + (size % protocol::kLiveMapSizeUnit != 0 ? 1 : 0);
    const uint64_t fresh = (units < UINT32_MAX ? units : UINT32_MAX) << 32 | starts;
    return starts != 0 && word > fresh ? word : fresh;
  }
  size_t leaf_bytes() const { return format_.words_in_leaf() * sizeof(Word); }
  bool grow(std::atomic<Word*>& place);

  std::atomic<Word*>* leaves_;
  protocol::LiveMapFormat format_;
  uint8_t position_mask_;
  bool is_sparse_;
};

}  // namespace tracelens
