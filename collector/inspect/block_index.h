// Finds the block that a word points into.
#pragma once

#include "collector/inspect/block_list.h"

namespace tracelens::inspect {

class BlockIndex {
 public:
  static constexpr uint32_t kNone = UINT32_MAX;

  // `blocks` outlives this.
  explicit BlockIndex(const BlockList& blocks);

  bool may_find(uint64_t address) const { return address - lowest_ < extent_; }
  // Anywhere inside counts, and so does the start of an empty block.
  uint32_t find(uint64_t address) const {
    const uint32_t block = last_starting_by(address);
    return block != kNone && is_within(blocks_[block], address) ? block : kNone;
  }
  static bool is_within(Span block, uint64_t address) { return address < block.end || address == block.start; }
  // The last block that starts no later than the address. It may be kNone if the address is past that block's end.
  uint32_t last_starting_by(uint64_t address) const { return may_find(address) ? search(address) : kNone; }

  // A search waits for memory twice. Calling these some way ahead, in this order, lets many such waits overlap.
  void prefetch_bucket(uint64_t address) const {
    if (may_find(address)) track::prefetch(bucket_of(address));
  }
  void prefetch_block(uint64_t address) const {
    if (const uint32_t* bucket = may_find(address) ? bucket_of(address) : nullptr) {
      blocks_.prefetch(bucket[0]);
      blocks_.prefetch(bucket[1]);
    }
  }

 private:
  // Blocks that lie near each other, with a bucket for every two to four.
  struct Cluster {
    Span span;
    unsigned shift = 0;
    size_t first_bucket = 0;
  };

  void add_cluster(uint32_t first, uint32_t last);
  const uint32_t* bucket_of(uint64_t address) const;  // Null between clusters.
  uint32_t search(uint64_t address) const;

  const BlockList& blocks_;
  std::vector<Cluster> clusters_;
  track::FlatArray<uint32_t> buckets_;  // The last block that starts no later than the bucket does.
  uint64_t lowest_ = 0;
  uint64_t extent_ = 0;
};

}  // namespace tracelens::inspect
