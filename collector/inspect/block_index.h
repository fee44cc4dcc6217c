// A copy of the live blocks in order of address, which finds the block that a word points into.
#pragma once

#include "collector/books/block_table.h"
#include "collector/inspect/spans.h"

namespace tracelens::inspect {

// Sixteen bytes: these are most of what a scan needs.
struct __attribute__((packed, aligned(8))) LiveBlock {
  uint64_t start : 48 = 0;
  uint64_t size : 48 = 0;
  uint32_t site = 0;

  uint64_t address() const { return start; }
  uint64_t end() const { return start + size; }
};

// In order of address.
std::vector<LiveBlock> list_blocks(const books::BlockTable& table);
// Their bytes, and the gaps of up to `bridge` bytes between them.
SpanSet cover(const std::vector<LiveBlock>& blocks, uint64_t bridge = 0);

class BlockIndex {
 public:
  static constexpr uint32_t kNone = UINT32_MAX;

  // `blocks` is in order of address, and outlives this.
  explicit BlockIndex(const std::vector<LiveBlock>& blocks);

  bool may_find(uint64_t address) const { return address - lowest_ < extent_; }
  // Anywhere inside counts, and so does the start of an empty block.
  uint32_t find(uint64_t address) const { return may_find(address) ? search(address) : kNone; }

  // A search waits for memory twice. Calling these some way ahead, in this order, lets many such waits overlap.
  void prefetch_bucket(uint64_t address) const {
    if (may_find(address)) __builtin_prefetch(bucket_of(address));
  }
  void prefetch_block(uint64_t address) const {
    if (const uint32_t* bucket = may_find(address) ? bucket_of(address) : nullptr) {
      __builtin_prefetch(&blocks_[bucket[0]]), __builtin_prefetch(&blocks_[bucket[1]]);
    }
  }

 private:
  // Blocks that lie near each other, with about one bucket each.
  struct Cluster {
    Span span;
    unsigned shift = 0;
    size_t first_bucket = 0;
  };

  void add_cluster(uint32_t first, uint32_t last);
  const uint32_t* bucket_of(uint64_t address) const;  // Null between clusters.
  uint32_t search(uint64_t address) const;

  const std::vector<LiveBlock>& blocks_;
  std::vector<Cluster> clusters_;
  std::vector<uint32_t> buckets_;  // The last block that starts no later than the bucket does.
  uint64_t lowest_ = 0;
  uint64_t extent_ = 0;
};

}  // namespace tracelens::inspect
