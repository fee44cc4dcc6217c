// The live blocks of one process, by address.
//
// Each 16 KiB of address space has a small hash table of its own, at eight bytes a place. Neighbouring blocks share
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

#include "collector/track/block_bucket.h"
#include "collector/track/id_index.h"
#include "collector/track/prefetch.h"

namespace tracelens::track {

class BlockTable {
 public:
  // Returns the block that was already at this address, if any.
  [[gnu::always_inline]] std::optional<Block> put(uint64_t address, Block block) {
    Region& region = region_of(address);
    if (region.count >= region.limit) [[unlikely]] {
      grow(region, address);
    }
    const uint32_t key = key_of(address);
    BlockBucket& bucket = region.home(key);
    const uint32_t place = bucket.find(0);
    if (place == kNowhere || bucket.has(key) || block.size >= kLargeSize) [[unlikely]] {
      return put_slowly(region, address, block);
    }
    bucket.fill(place, key, block);
    ++region.count;
    return std::nullopt;
  }

  [[gnu::always_inline]] std::optional<Block> take(uint64_t address) {
    Block block;
    return take_usual(address, block) ? block : take_slowly(address);
  }
  // False if it has done nothing, and take() must tell. It lets the caller keep the block in registers.
  [[gnu::always_inline]] bool take_usual(uint64_t address, Block& block) {
    Region& region = region_of(address);
    if (region.count == 0) return false;
    const uint32_t key = key_of(address);
    BlockBucket& bucket = region.home(key);
    if (!bucket.has(key) || bucket.is_full()) [[unlikely]] {
      return false;
    }
    block = bucket[bucket.find(key)];
    if (block.size == kLargeSize) [[unlikely]] {
      return false;
    }
    bucket.erase(key);
    count_down(region);
    return true;
  }

  // Whether blocks near this address have been put or taken lately, so that it is worth prefetch().
  [[gnu::always_inline]] bool may_have(uint64_t address) const {
    return recent_for(address).key == address >> kLeafBits;
  }
  [[gnu::always_inline]] void prefetch(uint64_t address) const {
    const Region& region = (*recent_for(address).leaf)[(address >> kRegionBits) % std::tuple_size_v<Leaf>];
    track::prefetch(region.buckets.get() + region.home_number(key_of(address)));
  }

  // Sets Block::kFollowed, for a block that is in the table.
  void follow(uint64_t address);

  std::optional<Block> find(uint64_t address) const;
  // The start of the block that holds this address. Slow, unless it is the start.
  std::optional<uint64_t> find_start(uint64_t inside) const;
  uint64_t count() const;

  // Replaces each block's site with `change(site)`.
  template <class Change>
  void renumber(Change change) {
    for_each_region([&](uint64_t /*start*/, const Region& region) {
      region.for_each([&](Place place) { place.site() = change(place.site()); });
    });
  }

  // Calls `visit(address, block)` in rising order.
  template <class Visit>
  void for_each_in_order(Visit visit) const {
    std::vector<Entry> sorted;
    for_each_region([&](uint64_t start, const Region& region) {
      for (const Entry& entry : sort_entries(region, sorted))
        visit(start | entry.offset, with_true_size(start | entry.offset, entry.block));
    });
  }

  size_t memory() const { return bytes_ + large_sizes_.bucket_count() * 24; }

 private:
  static constexpr int kRegionBits = 14;
  static constexpr int kLeafBits = 26;
  static constexpr uint64_t kLargeSize = BlockBucket::kLargestSize;  // Stands for the size in `large_sizes_`.
  static constexpr uint32_t kNowhere = BlockBucket::kPlaces;

  static uint32_t key_of(uint64_t address) { return address % (1 << kRegionBits) + 1; }

  struct Place {
    BlockBucket* bucket;
    uint32_t number;

    uint32_t key() const { return bucket->key(number); }
    Block block() const { return (*bucket)[number]; }
    uint32_t& site() const { return bucket->site(number); }
  };
  struct Entry {
    Block block;
    uint32_t offset;
  };

  // A block lies in its home bucket, or behind full ones that follow it.
  struct Region {
    std::unique_ptr<BlockBucket[]> buckets;
    uint16_t bucket_count = 0;
    uint16_t count = 0;
    uint16_t limit = 0;

    // A product alone would send blocks at some distances, such as 34 units, to the same few buckets.
    uint32_t home_number(uint32_t key) const {
      const uint32_t product = key * 0x9e3779b1U;
      return static_cast<uint32_t>(uint64_t{(product ^ product >> 15) * 0x85ebca6bU} * bucket_count >> 32);
    }
    BlockBucket& home(uint32_t key) const { return buckets[home_number(key)]; }
    uint32_t after(uint32_t at) const { return at + 1 == bucket_count ? 0 : at + 1; }

    std::optional<Place> find(uint32_t key) const;
    void insert(uint32_t key, Block block);
    void erase(Place place);
    template <class Visit>
    void for_each(Visit visit) const {
      for (BlockBucket& bucket : std::span(buckets.get(), bucket_count)) {
        for (uint64_t used = bucket.used_places(); used != 0; used &= used - 1)
          visit(Place{&bucket, BlockBucket::first_of(used)});
      }
    }
  };
  using Leaf = std::array<Region, 1 << (kLeafBits - kRegionBits)>;

  struct RecentLeaf {
    uint64_t key = UINT64_MAX;
    Leaf* leaf = nullptr;
  };

  const RecentLeaf& recent_for(uint64_t address) const { return recent_[(address >> kLeafBits) % recent_.size()]; }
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
  static std::span<const Entry> sort_entries(const Region& region, std::vector<Entry>& sorted);
  std::optional<Block> put_slowly(Region& region, uint64_t address, Block block);
  std::optional<Block> take_slowly(uint64_t address);
  [[gnu::always_inline]] void count_down(Region& region) {
    if (--region.count == 0 && region.bucket_count > 1) [[unlikely]] {
      release(region);
    }
  }
  void grow(Region& region, uint64_t address);
  void release(Region& region);
  Block with_true_size(uint64_t address, Block block) const {
    if (block.size == kLargeSize) block.size = large_size(address);
    return block;
  }
  uint64_t large_size(uint64_t address) const;

  std::array<RecentLeaf, 64> recent_;
  std::map<uint64_t, std::unique_ptr<Leaf>> leaves_;
  tsl::robin_map<uint64_t, uint64_t, AddressHash> large_sizes_;
  size_t bytes_ = 0;
};

}  // namespace tracelens::track
