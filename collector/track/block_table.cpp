#include "collector/track/block_table.h"

#include <algorithm>
#include <bit>
#include <numeric>
#include <utility>

namespace tracelens::track {

std::optional<BlockTable::Place> BlockTable::Region::find(uint32_t key) const {
  for (uint32_t at = home_number(key);; at = after(at)) {
    if (const uint32_t place = buckets[at].find(key); place != kNowhere) return Place{&buckets[at], place};
    if (!buckets[at].is_full()) return std::nullopt;
  }
}

void BlockTable::Region::insert(uint32_t key, Block block) {
  uint32_t at = home_number(key);
  while (buckets[at].is_full()) at = after(at);
  buckets[at].fill(buckets[at].find(0), key, block);
}

// A block that has had to pass the bucket takes the place.
void BlockTable::Region::erase(Place place) {
  bool was_full = place.bucket->is_full();
  place.bucket->erase(place.key());
  for (uint32_t hole = place.bucket - buckets.get(), at = hole; was_full;) {
    BlockBucket& later = buckets[at = after(at)];
    was_full = later.is_full();
    for (uint64_t used = later.used_places(); used != 0; used &= used - 1) {
      const uint32_t number = BlockBucket::first_of(used);
      // The differences wrap around at 2^32 and not at the number of buckets, which leaves their order as it is.
      if (at == hole || at - home_number(later.key(number)) < at - hole) continue;
      buckets[hole].fill(buckets[hole].find(0), later.key(number), later[number]);
      later.erase(later.key(number));
      hole = at;
      break;
    }
  }
}

std::optional<Block> BlockTable::put_slowly(Region& region, uint64_t address, Block block) {
  std::optional<Block> replaced;
  if (const std::optional<Place> place = region.find(key_of(address))) {
    replaced = with_true_size(address, place->block());
    if (replaced->size >= kLargeSize) large_sizes_.erase(address);
    region.erase(*place);
  } else {
    ++region.count;
  }
  if (block.size >= kLargeSize) large_sizes_[address] = std::exchange(block.size, kLargeSize);
  region.insert(key_of(address), block);
  return replaced;
}

std::optional<Block> BlockTable::take_slowly(uint64_t address) {
  Region& region = region_of(address);
  const std::optional<Place> place = region.count != 0 ? region.find(key_of(address)) : std::nullopt;
  if (!place) return std::nullopt;
  const Block block = with_true_size(address, place->block());
  if (block.size >= kLargeSize) large_sizes_.erase(address);
  region.erase(*place);
  count_down(region);
  return block;
}

void BlockTable::follow(uint64_t address) {
  if (const std::optional<Place> place = region_of(address).find(key_of(address))) place->bucket->follow(place->number);
}

BlockTable::Leaf& BlockTable::leaf(uint64_t key) {
  std::unique_ptr<Leaf>& leaf = leaves_[key];
  if (!leaf) leaf = std::make_unique<Leaf>(), bytes_ += sizeof(Leaf);
  return *leaf;
}

const BlockTable::Region* BlockTable::existing_region(uint64_t address) const {
  const auto leaf = leaves_.find(address >> kLeafBits);
  if (leaf == leaves_.end()) return nullptr;
  const Region& region = (*leaf->second)[(address >> kRegionBits) % leaf->second->size()];
  return region.count != 0 ? &region : nullptr;
}

std::optional<Block> BlockTable::find(uint64_t address) const {
  const Region* region = existing_region(address);
  const std::optional<Place> place = region != nullptr ? region->find(key_of(address)) : std::nullopt;
  return place ? std::optional(with_true_size(address, place->block())) : std::nullopt;
}

std::optional<uint64_t> BlockTable::find_start(uint64_t inside) const {
  if (find(inside)) return inside;
  constexpr uint64_t kRegionBytes = 1 << kRegionBits;
  for (uint64_t back = 0; back < kLargeSize + kRegionBytes && back <= inside; back += kRegionBytes) {
    const Region* region = existing_region(inside - back);
    if (region == nullptr) continue;
    std::optional<uint64_t> found;
    region->for_each([&](Place place) {
      const uint64_t start = (inside - back) / kRegionBytes * kRegionBytes + place.key() - 1;
      if (inside - start < place.block().size) found = start;
    });
    if (found) return found;
  }
  for (const auto& [start, size] : large_sizes_) {
    if (inside - start < size) return start;
  }
  return std::nullopt;
}

uint64_t BlockTable::count() const {
  uint64_t blocks = 0;
  for_each_region([&](uint64_t /*start*/, const Region& region) { blocks += region.count; });
  return blocks;
}

// An entry's place is the number of offsets below its own, which a bitmap of them tells without a comparison.
std::span<const BlockTable::Entry> BlockTable::sort_entries(const Region& region, std::vector<Entry>& sorted) {
  constexpr size_t kFew = 32;
  if (sorted.size() < size_t{2} * region.count) sorted.resize(size_t{2} * region.count);
  const std::span<Entry> found(sorted.data() + region.count, region.count);
  region.for_each([next = found.data()](Place place) mutable { *next++ = {place.block(), place.key() - 1}; });
  if (found.size() <= kFew) {
    std::ranges::sort(found, {}, &Entry::offset);
    return found;
  }
  std::array<uint64_t, (1 << kRegionBits) / 64> bits{};
  std::array<uint16_t, bits.size() + 1> before{};
  for (const Entry& entry : found)
    bits[entry.offset / 64] |= uint64_t{1} << entry.offset % 64, ++before[entry.offset / 64 + 1];
  std::partial_sum(before.begin(), before.end(), before.begin());
  for (const Entry& entry : found) {
    const uint32_t word = entry.offset / 64;
    sorted[before[word] + std::popcount(bits[word] & ((uint64_t{1} << entry.offset % 64) - 1))] = entry;
  }
  return {sorted.data(), region.count};
}

void BlockTable::grow(Region& region, uint64_t address) {
  // A full bucket costs a mispredicted branch, so a small heap's tables are kept sparse.
  constexpr size_t kSparseBytes = 2 << 20;
  const uint32_t each = bytes_ < kSparseBytes ? 3 : 6;
  // A heap tends to go on as it began, so a table that outgrows the smallest is sized at once like the one before it.
  const bool has_neighbour = (address >> kRegionBits) % std::tuple_size_v<Leaf> != 0;
  const uint32_t likely = region.bucket_count == 1 && has_neighbour ? (&region)[-1].count : 0;
  const uint32_t wanted = std::max<uint32_t>(region.count + region.count / 2 + 1, likely + likely / 8);
  const auto count = static_cast<uint16_t>((wanted + each - 1) / each);
  Region grown{std::make_unique<BlockBucket[]>(count), count, region.count,
               static_cast<uint16_t>(count == 1 ? BlockBucket::kPlaces - 1 : count * each)};
  region.for_each([&](Place place) { grown.insert(place.key(), place.block()); });
  bytes_ += count * sizeof(BlockBucket);
  release(region);
  region = std::move(grown);
}

void BlockTable::release(Region& region) {
  bytes_ -= region.bucket_count * sizeof(BlockBucket);
  region = {};
}

uint64_t BlockTable::large_size(uint64_t address) const { return large_sizes_.at(address); }

}  // namespace tracelens::track
