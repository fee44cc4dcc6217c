#include "collector/books/block_table.h"

#include <bit>

namespace tracelens::books {

BlockTable::Leaf& BlockTable::leaf(uint64_t key) {
  std::unique_ptr<Leaf>& leaf = leaves_[key];
  if (!leaf) leaf = std::make_unique<Leaf>(), slot_count_ += sizeof(Leaf) / sizeof(Slot);
  return *leaf;
}

void BlockTable::grow(Region& region) {
  constexpr size_t kSparseSlots = 1 << 17;
  constexpr uint32_t kLargestSparse = 2048;
  const uint32_t old_capacity = region.slots ? region.mask + 1 : 0;
  const uint32_t capacity = old_capacity == 0 ? kSmallest : old_capacity < 64 ? 4 * old_capacity : 2 * old_capacity;
  const std::unique_ptr<Slot[]> old = std::exchange(region.slots, std::make_unique<Slot[]>(capacity));
  region.mask = capacity - 1;
  // A collision costs a mispredicted branch, so a small heap's tables are kept sparse.
  region.limit = slot_count_ < kSparseSlots && capacity < kLargestSparse ? capacity / 8 + 1 : capacity * 5 / 8 + 1;
  region.shift = 32 - std::countr_zero(capacity);
  for (uint32_t at = 0; at < old_capacity; ++at) {
    if (old[at] != 0) region.slots[region.probe(old[at])] = old[at];
  }
  slot_count_ += capacity - old_capacity;
}

void BlockTable::release(Region& region) {
  slot_count_ -= region.mask + 1;
  region = {};
}

Block BlockTable::unpack(uint64_t address, Slot slot) const {
  return {size_of(slot) == kLargeSize ? large_sizes_.at(address) : size_of(slot), site_of(slot)};
}

Block BlockTable::take_large(uint64_t address, Slot slot) {
  const Block block = unpack(address, slot);
  large_sizes_.erase(address);
  return block;
}

}  // namespace tracelens::books
