#include "collector/inspect/rss_split.h"

namespace tracelens::inspect {
namespace {

// A gap too small for a freed block is a header or the rounding of a size, and is the cost of the block before it.
// glibc's smallest block takes 32 bytes. Other allocators round up to classes that lie a quarter apart.
SpanSet footprints(const Layout& layout) {
  SpanSet bytes;
  uint64_t slack = 0;
  for (const LiveBlock& block : layout.blocks) {
    bytes.append({block.start, std::max(block.end(), block.start + 1)}, slack);
    slack = layout.allocator_is_glibcs ? 31 : std::max<uint64_t>(15, block.size / 4);
  }
  return bytes;
}

// They are the allocator's, also where we never saw it map them.
SpanSet pages_around(const SpanSet& spans) {
  constexpr uint64_t kSmallestPage = 4096;
  SpanSet pages;
  for (const Span span : spans)
    pages.append({span.start & -kSmallestPage, (span.end + kSmallestPage - 1) & -kSmallestPage});
  return pages;
}

// The kernel's totals and its page tables are read at different moments, and no part may exceed its total.
uint64_t take(uint64_t& total, const SpanSet& part) {
  const uint64_t bytes = std::min(total, part.bytes());
  total -= bytes;
  return bytes;
}

}  // namespace

std::optional<profile::RssSplit> split_rss(const Usage& usage, const Layout& layout) {
  if (!layout.knows_every_block || usage.anonymous_bytes == 0) return std::nullopt;
  const Pages& pages = layout.pages;
  const SpanSet live = footprints(layout);
  const SpanSet tracer = layout.tracer | layout.tracer_module;
  uint64_t anonymous = usage.anonymous_bytes;
  uint64_t shared = usage.shared_bytes;
  profile::RssSplit split{.total_bytes = anonymous + shared};
  split.tracer_bytes = take(anonymous, pages.anonymous & tracer) + take(shared, pages.shared & tracer);
  split.retained_bytes = take(anonymous, (pages.anonymous & (layout.allocator | pages_around(live))) - live);
  split.live_heap_bytes = take(anonymous, pages.anonymous & live);
  split.anonymous_bytes = anonymous + take(shared, pages.shared & layout.shared_anonymous);
  split.file_bytes = shared;
  return split;
}

}  // namespace tracelens::inspect
