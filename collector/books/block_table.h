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

namespace tracelens::books {

struct Block {
  uint64_t size = 0;
  uint32_t site = 0;
};

class BlockTable {
 public:
  // Returns the block that was already at this address, if any.
  [[gnu::always_inline]] std::optional<Block> put(uint64_t address, Block block) {
    Region& region = region_of(address);
    if (region.count >= region.limit) [[unlikely]] {
      grow(region);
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
    slot = (uint64_t{block.site} + 1) << 32 | block.size << kRegionBits | offset_of(address);
    return replaced;
  }

  [[gnu::always_inline]] std::optional<Block> take(uint64_t address) {
    Region& region = region_of(address);
    if (region.count == 0) return std::nullopt;
    const uint32_t at = region.probe(address);
    const Slot slot = region.slots[at];
    if (slot == 0) return std::nullopt;
    region.erase(at);
    if (--region.count == 0 && region.mask >= kSmallest) [[unlikely]] {
      release(region);
    }
    if (size_of(slot) != kLargeSize) [[likely]] {
      return Block{size_of(slot), site_of(slot)};
    }
    return take_large(address, slot);
  }

  // Calls `visit(address, block)` region by region in rising order, but in no order within a region.
  // What it leaves in `block.site` is stored.
  template <class Visit>
  void for_each(Visit visit) const {
    for (const auto& [key, leaf] : leaves_) {
      for (uint64_t number = 0; number < leaf->size(); ++number) {
        const Region& region = (*leaf)[number];
        for (uint32_t at = 0; region.count != 0 && at <= region.mask; ++at) {
          Slot& slot = region.slots[at];
          if (slot == 0) continue;
          const uint64_t address = key << kLeafBits | number << kRegionBits | offset_of(slot);
          Block block = unpack(address, slot);
          visit(address, block);
          slot = (uint64_t{block.site} + 1) << 32 | static_cast<uint32_t>(slot);
        }
      }
    }
  }

  size_t memory() const { return slot_count_ * sizeof(Slot) + large_sizes_.bucket_count() * 24; }

 private:
  using Slot = uint64_t;  // site + 1 : 32, size : 18, offset : 14. Zero if empty.
  static constexpr int kRegionBits = 14;
  static constexpr int kLeafBits = 26;
  static constexpr uint64_t kLargeSize = (1 << (32 - kRegionBits)) - 1;
  static constexpr uint32_t kSmallest = 4;

  static uint32_t offset_of(uint64_t address) { return address % (1 << kRegionBits); }
  static uint64_t size_of(Slot slot) { return static_cast<uint32_t>(slot) >> kRegionBits; }
  static uint32_t site_of(Slot slot) { return static_cast<uint32_t>(slot >> 32) - 1; }

  struct Region {
    std::unique_ptr<Slot[]> slots;
    uint16_t mask = 0;
    uint16_t count = 0;
    uint16_t limit = 0;
    uint16_t shift = 0;

    // Fibonacci hashing of 16-byte units spreads evenly spaced blocks almost without collisions.
    uint32_t home(uint64_t address) const { return (offset_of(address) / 16 * 0x9e3779b1U) >> shift; }
    uint32_t probe(uint64_t address) const {
      uint32_t at = home(address);
      while (slots[at] != 0 && offset_of(slots[at] ^ address) != 0) at = (at + 1) & mask;
      return at;
    }
    void erase(uint32_t hole) {
      for (uint32_t at = (hole + 1) & mask; slots[at] != 0; at = (at + 1) & mask) {
        const bool may_move = ((at - home(slots[at])) & mask) >= ((at - hole) & mask);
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

  Leaf& leaf(uint64_t key);
  void grow(Region& region);
  void release(Region& region);
  Block unpack(uint64_t address, Slot slot) const;
  Block take_large(uint64_t address, Slot slot);

  struct MixedHash {
    size_t operator()(uint64_t address) const { return address * 0x9e3779b97f4a7c15 >> 24; }
  };

  std::array<RecentLeaf, 64> recent_;
  std::map<uint64_t, std::unique_ptr<Leaf>> leaves_;
  tsl::robin_map<uint64_t, uint64_t, MixedHash> large_sizes_;
  size_t slot_count_ = 0;
};

}  // namespace tracelens::books
