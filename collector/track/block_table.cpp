#include "collector/track/block_table.h"

#include <algorithm>
#include <bit>
#include <numeric>

namespace tracelens::track {

BlockTable::Leaf& BlockTable::leaf(uint64_t key) {
  std::unique_ptr<Leaf>& leaf = leaves_[key];
  if (!leaf) leaf = std::make_unique<Leaf>(), slot_count_ += sizeof(Leaf) / sizeof(Slot);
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
  const Slot slot = region != nullptr ? region->slots[region->probe(address)] : 0;
  return slot != 0 ? std::optional(unpack(address, slot)) : std::nullopt;
}

std::optional<uint64_t> BlockTable::find_start(uint64_t inside) const {
  if (find(inside)) return inside;
  constexpr uint64_t kRegionBytes = 1 << kRegionBits;
  for (uint64_t back = 0; back < kLargeSize + kRegionBytes && back <= inside; back += kRegionBytes) {
    const Region* region = existing_region(inside - back);
    if (region == nullptr) continue;
    for (const Slot slot : region->all()) {
      const uint64_t start = (inside - back) / kRegionBytes * kRegionBytes + offset_of(slot);
      if (slot != 0 && inside - start < size_of(slot)) return start;
    }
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

// A slot's place is the number of offsets below its own, which a bitmap of them tells without a comparison.
std::span<const BlockTable::Slot> BlockTable::sort_slots(const Region& region, std::vector<Slot>& sorted) {
  constexpr size_t kFew = 32;
  sorted.resize(size_t{2} * region.count + 1);
  const std::span<Slot> found(sorted.data() + region.count, region.count);
  for (Slot* next = found.data(); const Slot slot : region.all()) *next = slot, next += slot != 0 ? 1 : 0;
  if (found.size() <= kFew) {
    std::ranges::sort(found, {}, offset_of);
    return found;
  }
  std::array<uint64_t, (1 << kRegionBits) / 64> bits{};
  std::array<uint16_t, bits.size() + 1> before{};
  for (const Slot slot : found)
    bits[offset_of(slot) / 64] |= uint64_t{1} << slot % 64, ++before[offset_of(slot) / 64 + 1];
  std::partial_sum(before.begin(), before.end(), before.begin());
  for (const Slot slot : found) {
    const uint32_t word = offset_of(slot) / 64;
    sorted[before[word] + std::popcount(bits[word] & ((uint64_t{1} << slot % 64) - 1))] = slot;
  }
  return {sorted.data(), region.count};
}

void BlockTable::grow(Region& region, uint64_t address) {
  constexpr size_t kSparseSlots = 1 << 17;
  constexpr uint32_t kLargestSparse = 2048;
  // A heap tends to go on as it began, so a table that outgrows the smallest is sized at once like the one before it.
  const bool has_neighbour = (address >> kRegionBits) % std::tuple_size_v<Leaf> != 0;
  const uint32_t likely = region.capacity == kSmallest && has_neighbour ? (&region)[-1].count : 0;
  uint32_t limit = std::max<uint32_t>(region.count + region.count / 2 + 2, likely + likely / 8);
  uint32_t capacity = limit + limit / 3 + 1;
  // A collision costs a mispredicted branch, so a small heap's tables are kept sparse.
  if (region.count == 0) {
    capacity = kSmallest, limit = slot_count_ < kSparseSlots ? 1 : kSmallest - 1;
  } else if (slot_count_ < kSparseSlots && capacity < kLargestSparse) {
    capacity = std::min(16 * limit, kLargestSparse);
    limit = capacity < kLargestSparse ? capacity / 8 : capacity / 4 * 3;
  }
  Region grown{std::make_unique<Slot[]>(capacity), static_cast<uint16_t>(capacity), region.count,
               static_cast<uint16_t>(limit)};
  for (const Slot slot : region.all()) {
    if (slot != 0) grown.slots[grown.probe(slot)] = slot;
  }
  slot_count_ += grown.capacity;
  release(region);
  region = std::move(grown);
}

void BlockTable::release(Region& region) {
  slot_count_ -= region.capacity;
  region = {};
}

uint64_t BlockTable::large_size(uint64_t address) const { return large_sizes_.at(address); }

Block BlockTable::take_large(uint64_t address, Slot slot) {
  const Block block = unpack(address, slot);
  large_sizes_.erase(address);
  return block;
}

}  // namespace tracelens::track
