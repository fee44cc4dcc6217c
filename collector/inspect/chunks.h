// Pools, as the leak scan sees them.
//
// A BlockList has no overlaps, so a pool's blocks take the place of the chunk that they lie in. The chunk is numbered
// after all the blocks, and stands for what is left of its memory. It is reached by a pointer into that, or with any
// block in it.
#pragma once

#include "collector/inspect/spans.h"

namespace tracelens::inspect {

struct Chunk {
  static constexpr uint32_t kNone = UINT32_MAX;

  Span span;
  uint32_t parent = kNone;  // Among the chunks. A pool's block may itself serve as one.
  uint64_t bytes = 0;       // That it has not lent.
  bool is_root = false;
  // Where its pool keeps its address, or 0. Any other copy is more likely meant for the block that starts there.
  uint64_t pools_word = 0;
  SpanSet own;    // Its memory that is in no block, live or freed.
  SpanSet freed;  // Pointers there are stale, but for a free list, which may be all that leads to another chunk.
};

struct Chunks {
  std::vector<Chunk> all;       // In order of start, each before those in it.
  std::vector<uint32_t> sites;  // Of every block and then of every chunk. Empty unless the program has pools.
  SpanSet freed_elsewhere;      // Freed blocks that lie in no chunk.

  // None of it is a root.
  SpanSet memory() const {
    SpanSet spans;
    for (const Chunk& chunk : all) spans.append(chunk.span);
    return spans | freed_elsewhere;
  }

  // The innermost, or Chunk::kNone.
  uint32_t find(uint64_t address) const {
    const auto next = std::ranges::upper_bound(all, address, {}, [](const Chunk& chunk) { return chunk.span.start; });
    auto number = static_cast<uint32_t>(next - all.begin() - 1);
    while (number != Chunk::kNone && !all[number].span.contains(address)) number = all[number].parent;
    return number;
  }
};

}  // namespace tracelens::inspect
