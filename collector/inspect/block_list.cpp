#include "collector/inspect/block_list.h"

#include "collector/track/heap_tracker.h"

namespace tracelens::inspect {

BlockList::BlockList(const track::BlockTable& table) {
  entries_.reserve(table.count());
  table.for_each_in_order([&](uint64_t address, track::Block block) {
    add({address, address + block.size}, (block.site & track::HeapTracker::kRootBit) != 0);
  });
}

uint64_t BlockList::large_end(uint64_t start) const { return large_ends_.at(start); }

std::vector<Span> BlockList::large_blocks() const {
  std::vector<Span> blocks;
  blocks.reserve(large_ends_.size());
  for (const auto& [start, end] : large_ends_) blocks.push_back({start, end});
  return blocks;
}

bool BlockList::has_overlap() const {
  for (uint32_t next = 1; next < size(); ++next) {
    if ((*this)[next - 1].end > start(next)) return true;
  }
  return false;
}

SpanSet BlockList::cover(uint64_t bridge) const {
  SpanSet bytes;
  for (uint32_t number = 0; number < size(); ++number) bytes.append((*this)[number], bridge);
  return bytes;
}

SpanSet BlockList::cut_from(const SpanSet& spans, uint64_t bridge) const {
  SpanSet rest;
  for (const Span span : spans) {
    // From the last block that starts before the span.
    const uint64_t* after = std::lower_bound(entries_.begin(), entries_.end(), span.start << kStartShift);
    auto number = static_cast<uint32_t>(after - entries_.begin());
    uint64_t gap_start = number > 0 ? (*this)[number - 1].end : 0;
    for (; gap_start < span.end; ++number) {
      const Span block = number < size() ? (*this)[number] : Span{UINT64_MAX, UINT64_MAX};
      if (block.start - gap_start > bridge)
        rest.append({std::max(gap_start, span.start), std::min(block.start, span.end)});
      gap_start = block.end;
    }
  }
  return rest;
}

}  // namespace tracelens::inspect
