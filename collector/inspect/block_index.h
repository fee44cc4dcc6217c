// Finds the block that a word points into.
#pragma once

#include <array>

#include "collector/inspect/block_list.h"

namespace tracelens::inspect {

class BlockIndex {
 public:
  static constexpr uint32_t kNone = UINT32_MAX;

  // `blocks` outlives this.
  explicit BlockIndex(const BlockList& blocks);

  // Has no branch. Text and pointers into the program's own mappings lie between the blocks too, so the range is not
  // enough.
  bool may_find(uint64_t address) const {
    return (static_cast<int>(address - lowest_ < extent_) & is_zone_used_[(address >> kZoneBits) % kZones]) != 0;
  }
  // Anywhere inside counts, and so does the start of an empty block.
  uint32_t find(uint64_t address) const {
    const uint32_t block = last_starting_by(address);
    return block != kNone && is_within(blocks_[block], address) ? block : kNone;
  }
  static bool is_within(Span block, uint64_t address) { return address < block.end || address == block.start; }
  // The last block that starts no later than the address. It may be kNone if the address is past that block's end.
  uint32_t last_starting_by(uint64_t address) const {
    return may_find(address) ? search(bucket_of(address), address) : kNone;
  }

  // The same in steps, each of which waits for memory. Many searches can then overlap.
  using Bucket = const uint32_t*;
  // For an address that may_find() allows. Null if no block is near.
  Bucket bucket_of(uint64_t address) const {
    if (!latest_cluster_.span.contains(address) && !find_cluster(address)) return nullptr;
    return &buckets_[latest_cluster_.first_bucket + ((address - latest_cluster_.span.start) >> latest_cluster_.shift)];
  }
  void prefetch_blocks(Bucket bucket) const { blocks_.prefetch(bucket[0]), blocks_.prefetch(bucket[1]); }
  uint32_t search(Bucket bucket, uint64_t address) const {
    if (bucket == nullptr) return kNone;
    uint32_t block = bucket[0];
    const auto halve = [&](uint32_t left) {
      block += blocks_.start(block + left / 2) <= address ? left / 2 : 0;
      return left - left / 2;
    };
    // Steps that may be needless cost less than a wrong guess at how many there are.
    for (uint32_t left = halve(halve(halve(bucket[1] - bucket[0] + 1))); left > 1;) left = halve(left);
    return block;
  }

 private:
  // Zones that lie 32 GiB apart share a flag.
  static constexpr int kZoneBits = 20;
  static constexpr size_t kZones = size_t{1} << 15;

  // Blocks that lie near each other, with a bucket for every two to four.
  struct Cluster {
    Span span;
    unsigned shift = 0;
    size_t first_bucket = 0;
  };

  void add_cluster(uint32_t first, uint32_t last);
  bool find_cluster(uint64_t address) const;

  const BlockList& blocks_;
  std::vector<Cluster> clusters_;
  track::FlatArray<uint32_t> buckets_;  // The last block that starts no later than the bucket does.
  uint64_t lowest_ = 0;
  uint64_t extent_ = 0;
  mutable Cluster latest_cluster_;
  std::array<uint8_t, kZones> is_zone_used_{};
};

}  // namespace tracelens::inspect
