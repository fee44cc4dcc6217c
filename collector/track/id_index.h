#pragma once

#include <cstdint>
#include <vector>

#include "base/address_hash.h"
#include "collector/track/huge_pages.h"
#include "collector/track/prefetch.h"

namespace tracelens::track {

// Finds an item of some array by its key, without storing the key again: a slot is a hash and an id, eight bytes.
class IdIndex {
 public:
  static constexpr uint32_t kNone = UINT32_MAX;

  static uint32_t hash(uint64_t key) { return hash_word(key); }

  template <class Matches>
  [[gnu::always_inline]] uint32_t find(uint32_t hash, Matches matches) const {
    for (uint32_t at = hash >> shift_;; at = (at + 1) & mask_) {
      const Slot slot = slots_[at];
      if (slot.id == kNone || (slot.hash == hash && matches(slot.id))) return slot.id;
    }
  }

  void prefetch(uint32_t hash) const { track::prefetch(&slots_[hash >> shift_]); }

  void add(uint32_t hash, uint32_t id) {
    if (++count_ > mask_ / 8 * 5) {
      // The top bits choose the slot, so this reads and writes in order.
      const std::vector<Slot> old = std::move(slots_);
      slots_ = {};
      slots_.reserve(2 * old.size());
      prefer_huge_pages(slots_.data(), slots_.capacity() * sizeof(Slot));
      slots_.resize(2 * old.size());
      --shift_, mask_ = 2 * mask_ + 1;
      for (const Slot slot : old) {
        if (slot.id != kNone) place(slot);
      }
    }
    place({hash, id});
  }

  size_t memory() const { return slots_.size() * sizeof(Slot); }

 private:
  struct Slot {
    uint32_t hash = 0;
    uint32_t id = kNone;
  };

  void place(Slot slot) {
    uint32_t at = slot.hash >> shift_;
    while (slots_[at].id != kNone) at = (at + 1) & mask_;
    slots_[at] = slot;
  }

  std::vector<Slot> slots_{64};
  uint32_t mask_ = 63;
  uint32_t shift_ = 26;
  uint32_t count_ = 0;
};

}  // namespace tracelens::track
