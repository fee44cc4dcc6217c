#include "collector/inspect/rss_split.h"

namespace tracelens::inspect {
namespace {

struct Footprint {
  uint64_t resident_bytes = 0;
  uint64_t scattered_bytes = 0;  // Resident, in short gaps between blocks.
  SpanSet pages;                 // They are the allocator's, also where we never saw it map them.
};

// A gap too small for a freed block is a header or the rounding of a size, and is the cost of the block before it.
// glibc's smallest block takes 32 bytes. Other allocators round up to classes that lie a quarter apart.
Footprint measure_blocks(const Layout& layout) {
  constexpr uint64_t kLongestGap = uint64_t{1} << 20;
  Footprint footprint;
  auto resident = layout.pages.anonymous.begin();
  // For spans in rising order.
  const auto resident_in = [&](Span span) {
    uint64_t bytes = 0;
    for (; resident != layout.pages.anonymous.end() && resident->start < span.end; ++resident) {
      if (resident->end > span.start)
        bytes += std::min(resident->end, span.end) - std::max(resident->start, span.start);
      if (resident->end > span.end) break;
    }
    return bytes;
  };
  uint64_t previous_end = 0;
  const auto add = [&](Span run) {
    footprint.pages.append({run.start & -kSmallestPage, (run.end + kSmallestPage - 1) & -kSmallestPage});
    if (run.start - previous_end <= kLongestGap) footprint.scattered_bytes += resident_in({previous_end, run.start});
    footprint.resident_bytes += resident_in(run);
    previous_end = run.end;
  };
  Span run;
  uint64_t slack = 0;
  for (uint32_t number = 0; number < layout.blocks.size(); ++number) {
    const Span block = layout.blocks[number];
    if (block.start > run.end + slack) add(std::exchange(run, block));
    run.end = std::max({run.end, block.end, block.start + 1});
    slack = layout.allocator_is_glibcs ? 31 : std::max<uint64_t>(15, block.bytes() / 4);
  }
  add(run);
  return footprint;
}

// The kernel's totals and its page tables are read at different moments, and no part may exceed its total.
uint64_t take(uint64_t& total, uint64_t part) {
  const uint64_t bytes = std::min(total, part);
  total -= bytes;
  return bytes;
}

}  // namespace

std::optional<profile::RssSplit> split_rss(const Usage& usage, const Layout& layout) {
  if (!layout.knows_every_block || usage.anonymous_bytes == 0 || layout.pages.are_whole_mappings) return std::nullopt;
  const Pages& pages = layout.pages;
  const Footprint live = measure_blocks(layout);
  const SpanSet tracer = layout.tracer | layout.tracer_module;
  uint64_t anonymous = usage.anonymous_bytes;
  uint64_t shared = usage.shared_bytes;
  profile::RssSplit split{.total_bytes = anonymous + shared};
  split.tracer_bytes =
      take(anonymous, (pages.anonymous & tracer).bytes()) + take(shared, (pages.shared & tracer).bytes());
  split.retained_bytes =
      take(anonymous, (pages.anonymous & (layout.allocator | live.pages)).bytes() - live.resident_bytes);
  split.scattered_bytes = std::min(live.scattered_bytes, split.retained_bytes);
  split.live_heap_bytes = take(anonymous, live.resident_bytes);
  split.anonymous_bytes = anonymous + take(shared, (pages.shared & layout.shared_anonymous).bytes());
  split.file_bytes = shared;
  return split;
}

}  // namespace tracelens::inspect
