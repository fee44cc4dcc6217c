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
  const uint64_t first_zone = span.start >> kZoneBits;
  for (uint64_t zone = first_zone; zone <= span.end >> kZoneBits && zone - first_zone < kZones; ++zone)
    is_zone_used_[zone % kZones] = 1;
  // With one more at the end, to bound a search of the last.
  for (uint64_t bucket = 0; bucket <= (span.bytes() >> shift) + 1; ++bucket) {
    while (first < last && blocks_.start(first + 1) <= span.start + (bucket << shift)) ++first;
    buckets_.add(first);
  }
}

bool BlockIndex::find_cluster(uint64_t address) const {
  latest_cluster_ =
      *std::prev(std::ranges::upper_bound(clusters_, address, {}, [](const Cluster& each) { return each.span.start; }));
  return address < latest_cluster_.span.end;
}

}  // namespace tracelens::inspect
