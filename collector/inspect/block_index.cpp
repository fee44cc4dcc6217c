#include "collector/inspect/block_index.h"

#include <bit>

namespace tracelens::inspect {

BlockIndex::BlockIndex(const BlockList& blocks) : blocks_(blocks) {
  constexpr uint64_t kLongestStep = uint64_t{16} << 20;
  if (blocks.size() == 0) return;
  buckets_.reserve(blocks.size() / 2 + 2);
  for (uint32_t first = 0, next = 1; next <= blocks.size(); ++next) {
    if (next < blocks.size() && blocks.start(next) - blocks.start(next - 1) <= kLongestStep) continue;
    add_cluster(first, next - 1);
    first = next;
  }
  lowest_ = clusters_.front().span.start;
  extent_ = clusters_.back().span.end - lowest_;
}

void BlockIndex::add_cluster(uint32_t first, uint32_t last) {
  const Span span{blocks_.start(first), blocks_[last].end + 1};
  const auto shift = static_cast<unsigned>(std::bit_width(span.bytes() / (last - first + 1))) + 1;
  clusters_.push_back({span, shift, buckets_.size()});
  // With one more at the end, to bound a search of the last.
  for (uint64_t bucket = 0; bucket <= (span.bytes() >> shift) + 1; ++bucket) {
    while (first < last && blocks_.start(first + 1) <= span.start + (bucket << shift)) ++first;
    buckets_.add(first);
  }
}

const uint32_t* BlockIndex::bucket_of(uint64_t address) const {
  const Cluster& cluster =
      *std::prev(std::ranges::upper_bound(clusters_, address, {}, [](const Cluster& each) { return each.span.start; }));
  if (address >= cluster.span.end) return nullptr;
  return &buckets_[cluster.first_bucket + ((address - cluster.span.start) >> cluster.shift)];
}

uint32_t BlockIndex::search(uint64_t address) const {
  const uint32_t* bucket = bucket_of(address);
  if (bucket == nullptr) return kNone;
  uint32_t block = bucket[0];
  for (uint32_t left = bucket[1] - bucket[0] + 1; left > 1; left -= left / 2) {
    block += blocks_.start(block + left / 2) <= address ? left / 2 : 0;
  }
  return block;
}

}  // namespace tracelens::inspect
