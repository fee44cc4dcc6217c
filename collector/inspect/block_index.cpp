#include "collector/inspect/block_index.h"

#include <bit>

namespace tracelens::inspect {
namespace {

uint64_t reach_of(const LiveBlock& block) { return block.start + std::max<uint64_t>(block.size, 1); }

}  // namespace

std::vector<LiveBlock> list_blocks(const books::BlockTable& table) {
  // The table goes region by region, so only short runs are out of order.
  constexpr uint64_t kRunBytes = 16384;
  std::vector<LiveBlock> blocks;
  blocks.reserve(table.memory() / sizeof(uint64_t));  // More than enough, and the rest is never touched.
  size_t run = 0;
  const auto sort_run = [&] {
    std::ranges::sort(blocks.begin() + static_cast<ptrdiff_t>(run), blocks.end(), {}, &LiveBlock::address);
    run = blocks.size();
  };
  table.for_each([&](uint64_t address, const books::Block& block) {
    if (run < blocks.size() && address / kRunBytes != blocks[run].start / kRunBytes) sort_run();
    blocks.push_back({address, block.size, block.site});
  });
  sort_run();
  return blocks;
}

SpanSet cover(const std::vector<LiveBlock>& blocks, uint64_t bridge) {
  SpanSet bytes;
  for (const LiveBlock& block : blocks) bytes.append({block.start, block.end()}, bridge);
  return bytes;
}

BlockIndex::BlockIndex(const std::vector<LiveBlock>& blocks) : blocks_(blocks) {
  constexpr uint64_t kLongestStep = uint64_t{16} << 20;
  if (blocks.empty()) return;
  for (uint32_t first = 0, next = 1; next <= blocks.size(); ++next) {
    if (next < blocks.size() && blocks[next].start - blocks[next - 1].start <= kLongestStep) continue;
    add_cluster(first, next - 1);
    first = next;
  }
  lowest_ = clusters_.front().span.start;
  extent_ = clusters_.back().span.end - lowest_;
}

void BlockIndex::add_cluster(uint32_t first, uint32_t last) {
  const Span span{blocks_[first].start, reach_of(blocks_[last])};
  const auto shift = static_cast<unsigned>(std::bit_width(span.bytes() / (last - first + 1)));
  clusters_.push_back({span, shift, buckets_.size()});
  // With one more at the end, to bound a search of the last.
  for (uint64_t bucket = 0; bucket <= (span.bytes() >> shift) + 1; ++bucket) {
    while (first < last && blocks_[first + 1].start <= span.start + (bucket << shift)) ++first;
    buckets_.push_back(first);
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
  const auto block = std::prev(std::ranges::upper_bound(
      blocks_.begin() + bucket[0] + 1, blocks_.begin() + bucket[1] + 1, address, {}, &LiveBlock::address));
  return address < reach_of(*block) ? static_cast<uint32_t>(block - blocks_.begin()) : kNone;
}

}  // namespace tracelens::inspect
