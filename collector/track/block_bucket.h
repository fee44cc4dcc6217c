// Eight blocks of one region in one line of the cache. A search looks at all eight at once, with no branch.
#pragma once

#include <bit>
#include <cstdint>

namespace tracelens::track {

struct Block {
  static constexpr uint32_t kFollowed = 1U << 31;  // By the ChurnTracker.
  static constexpr uint32_t kResized = 1U << 30;   // A realloc made it from another block.

  uint64_t size = 0;
  uint32_t site = 0;
  uint32_t marks = 0;
};

// Valid when all its bytes are zero. A block is known by a key from 1 to 0x7fff, and an empty place has 0.
class alignas(64) BlockBucket {
 public:
  static constexpr uint32_t kPlaces = 8;  // As a place: none.
  static constexpr uint64_t kLargestSize = 0x7fff;

  [[gnu::always_inline]] uint32_t find(uint32_t key) const { return first_of(places_with(key)); }
  [[gnu::always_inline]] bool has(uint32_t key) const { return places_with(key) != 0; }
  [[gnu::always_inline]] bool is_full() const { return !has(0); }
  // A set of places has one bit in a byte for each.
  uint64_t used_places() const { return ~places_with(0) & 0x0101'0101'0101'0101; }
  static uint32_t first_of(uint64_t places) { return std::countr_zero(places) / 8; }

  uint32_t key(uint32_t place) const { return keys_[place] % kMark; }
  [[gnu::always_inline]] Block operator[](uint32_t place) const {
    return {sizes_[place] & kLargestSize, sites_[place], (keys_[place] & kMark) << 16 | (sizes_[place] & kMark) << 15};
  }
  uint32_t& site(uint32_t place) { return sites_[place]; }

  // The keys are written all at once, as they are read: a wide load would have to wait for a narrow store.
  [[gnu::always_inline]] void fill(uint32_t empty_place, uint32_t key, Block block) {
    keys_ |= only(empty_place) & static_cast<uint16_t>(key | (block.marks >> 16 & kMark));
    sizes_[empty_place] = block.size | (block.marks >> 15 & kMark);
    sites_[empty_place] = block.site;
  }
  [[gnu::always_inline]] void erase(uint32_t key) { keys_ &= ~lanes_with(key); }
  void follow(uint32_t place) { keys_[place] |= kMark; }

 private:
  using Keys = uint16_t __attribute__((vector_size(2 * kPlaces)));
  using Bytes = uint8_t __attribute__((vector_size(kPlaces)));
  static constexpr uint32_t kMark = 0x8000;  // Block::kFollowed in a key, and Block::kResized in a size.

  [[gnu::always_inline]] static Keys only(uint32_t place) {
    return Keys(Keys{0, 1, 2, 3, 4, 5, 6, 7} == static_cast<uint16_t>(place));
  }
  [[gnu::always_inline]] Keys lanes_with(uint32_t key) const {
    return Keys((keys_ & uint16_t{kMark - 1}) == static_cast<uint16_t>(key));
  }
  [[gnu::always_inline]] uint64_t places_with(uint32_t key) const {
    return std::bit_cast<uint64_t>(__builtin_convertvector(lanes_with(key), Bytes));
  }

  Keys keys_;
  uint16_t sizes_[kPlaces];
  uint32_t sites_[kPlaces];
};

}  // namespace tracelens::track
