// The live blocks of one process, by address.
//
// Each 16 KiB of address space has a small hash table of its own, at eight bytes a slot. Neighbouring blocks share
// cache lines here as they do in the program, and growing never stalls on more than one region.
#pragma once

#include <tsl/robin_map.h>

#include <array>
#include <cstdint>
#include <map>
#include <memory>
#include <optional>
#include <span>
#include <vector>

#include "collector/track/id_index.h"

namespace tracelens::track {

struct Block {
  static constexpr uint32_t kFollowed = 1U << 31;  // By the ChurnTracker.
  static constexpr uint32_t kResized = 1U << 30;   // A realloc made it from another block.

  uint64_t size = 0;
  uint32_t site = 0;
  uint32_t marks = 0;
};

class BlockTable {
 public:
  // Returns the block that was already at this address, if any.
  [[gnu::always_inline]] std::optional<Block> put(uint64_t address, Block block) {
    Region& region = region_of(address);
    if (region.count >= region.limit) [[unlikely]] {
      grow(region, address);
    }
    Slot& slot = region.slots[region.probe(address)];
    std::optional<Block> replaced;
    if (slot != 0) [[unlikely]] {
      replaced = unpack(address, slot);
    } else {
      ++region.count;
    }
    if (block.size >= kLargeSize) [[unlikely]] {
      large_sizes_[address] = block.size, block.size = kLargeSize;
    }
    slot = (uint64_t{block.site} + 1) << 32 | block.marks | block.size << kRegionBits | offset_of(address);
    return replaced;
  }

  [[gnu::always_inline]] std::optional<Block> take(uint64_t address) {
    Region& region = region_of(address);
    if (region.count == 0) return std::nullopt;
    const uint32_t at = region.probe(address);
    const Slot slot = region.slots[at];
    if (slot == 0) return std::nullopt;
    region.erase(at);
    if (--region.count == 0 && region.capacity > kSmallest) [[unlikely]] {
      release(region);
    }
    if (size_of(slot) != kLargeSize) [[likely]] {
      return Block{size_of(slot), site_of(slot), marks_of(slot)};
    }
    return take_large(address, slot);
  }

  // For a block that is in the table.
  void mark(uint64_t address, uint32_t marks) {
    Region& region = region_of(address);
    region.slots[region.probe(address)] |= marks;
  }

  std::optional<Block> find(uint64_t address) const;
  // The start of the block that holds this address. Slow, unless it is the start.
  std::optional<uint64_t> find_start(uint64_t inside) const;
  uint64_t count() const;

  // Replaces each block's site with `change(site)`.
  template <class Change>
  void renumber(Change change) {
    for_each_region([&](uint64_t /*start*/, const Region& region) {
      for (Slot& slot : region.all()) {
        if (slot != 0) slot = (uint64_t{change(site_of(slot))} + 1) << 32 | static_cast<uint32_t>(slot);
      }
    });
  }

  // Calls `visit(address, block)` in rising order.
  template <class Visit>
  void for_each_in_order(Visit visit) const {
    std::vector<Slot> sorted;
    for_each_region([&](uint64_t start, const Region& region) {
      for (const Slot slot : sort_slots(region, sorted))
        visit(start | offset_of(slot), unpack(start | offset_of(slot), slot));
    });
  }

  size_t memory() const { return slot_count_ * sizeof(Slot) + large_sizes_.bucket_count() * 24; }

 private:
  using Slot = uint64_t;  // site + 1 : 32, marks : 2, size : 16, offset : 14. Zero if empty.
  static constexpr int kRegionBits = 14;
  static constexpr int kLeafBits = 26;
  static constexpr uint64_t kLargeSize = (1 << (30 - kRegionBits)) - 1;
  static constexpr uint32_t kSmallest = 4;

  static uint32_t offset_of(uint64_t address) { return address % (1 << kRegionBits); }
  static uint64_t size_of(Slot slot) { return slot >> kRegionBits & kLargeSize; }
  static uint32_t marks_of(Slot slot) { return slot & (Block::kFollowed | Block::kResized); }
  static uint32_t site_of(Slot slot) { return static_cast<uint32_t>(slot >> 32) - 1; }

  struct Region {
    std::unique_ptr<Slot[]> slots;
    uint16_t capacity = 0;
    uint16_t count = 0;
    uint16_t limit = 0;

    std::span<Slot> all() const { return {slots.get(), capacity}; }
    // Fibonacci hashing of 16-byte units spreads evenly spaced blocks almost without collisions.
    uint32_t home(uint64_t address) const {
      return static_cast<uint32_t>(uint64_t{offset_of(address) / 16 * 0x9e3779b1U} * capacity >> 32);
    }
    uint32_t after(uint32_t at) const { return at + 1 == capacity ? 0 : at + 1; }
    uint32_t probe(uint64_t address) const {
      uint32_t at = home(address);
      while (slots[at] != 0 && offset_of(slots[at] ^ address) != 0) at = after(at);
      return at;
    }
    void erase(uint32_t hole) {
      for (uint32_t at = after(hole); slots[at] != 0; at = after(at)) {
        // The differences wrap around at 2^32 and not at the capacity, which leaves their order as it is.
        const bool may_move = at - home(slots[at]) >= at - hole;
        slots[hole] = slots[at];
        hole = may_move ? at : hole;
      }
      slots[hole] = 0;
    }
  };
  using Leaf = std::array<Region, 1 << (kLeafBits - kRegionBits)>;

  struct RecentLeaf {
    uint64_t key = UINT64_MAX;
    Leaf* leaf = nullptr;
  };

  [[gnu::always_inline]] Region& region_of(uint64_t address) {
    const uint64_t key = address >> kLeafBits;
    RecentLeaf& recent = recent_[key % recent_.size()];
    if (recent.key != key) [[unlikely]] {
      recent = {key, &leaf(key)};
    }
    return (*recent.leaf)[(address >> kRegionBits) % recent.leaf->size()];
  }

  template <class Visit>
  void for_each_region(Visit visit) const {
    for (const auto& [key, leaf] : leaves_) {
      for (uint64_t number = 0; number < leaf->size(); ++number) {
        if ((*leaf)[number].count != 0) visit(key << kLeafBits | number << kRegionBits, (*leaf)[number]);
      }
    }
  }

  Leaf& leaf(uint64_t key);
  const Region* existing_region(uint64_t address) const;
  static std::span<const Slot> sort_slots(const Region& region, std::vector<Slot>& sorted);
  void grow(Region& region, uint64_t address);
  void release(Region& region);
  Block unpack(uint64_t address, Slot slot) const {
    return {size_of(slot) == kLargeSize ? large_size(address) : size_of(slot), site_of(slot), marks_of(slot)};
  }
  uint64_t large_size(uint64_t address) const;
  Block take_large(uint64_t address, Slot slot);

  std::array<RecentLeaf, 64> recent_;
  std::map<uint64_t, std::unique_ptr<Leaf>> leaves_;
  tsl::robin_map<uint64_t, uint64_t, AddressHash> large_sizes_;
  size_t slot_count_ = 0;
};

}  // namespace tracelens::track
