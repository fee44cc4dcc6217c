// A copy of the live blocks in order of address. It is most of what a scan needs, so a block takes one word.
#pragma once

#include "collector/inspect/chunks.h"
#include "collector/inspect/spans.h"
#include "collector/track/block_table.h"
#include "collector/track/flat_array.h"

namespace tracelens::inspect {

class BlockList {
 public:
  BlockList() = default;
  explicit BlockList(const track::BlockTable& table);

  // In rising order. A block is a root if it is from a pause or from before a fork, or if the program has excused it.
  void add(Span block, bool is_root = false) { entries_.add(pack(block, is_root)); }

  uint32_t size() const { return entries_.size(); }
  uint64_t start(uint32_t number) const { return entries_[number] >> kStartShift; }
  bool is_root(uint32_t number) const { return (entries_[number] & kRoot) != 0; }
  Span operator[](uint32_t number) const {
    const uint64_t bytes = entries_[number] & kLarge;
    return {start(number), bytes != kLarge ? start(number) + bytes : large_end(start(number))};
  }
  void prefetch(uint32_t number) const { track::prefetch(&entries_[number]); }

  bool has_block_in(Span span) const { return cut_from(SpanSet({span})).bytes() != span.bytes(); }
  std::vector<Span> large_blocks() const;  // Those of about 32 KiB or more, in no order.
  bool has_overlap() const;
  // Their bytes, and the gaps of up to `bridge` bytes between them.
  SpanSet cover(uint64_t bridge) const;
  // What is left of `spans` without cover(bridge), which could have a span for each block and so is not built.
  SpanSet cut_from(const SpanSet& spans, uint64_t bridge = 0) const;

  // These three take the numbers of chunks too.
  uint32_t size_with_chunks() const { return size() + chunks.all.size(); }
  Span span_of(uint32_t number) const { return number < size() ? (*this)[number] : chunks.all[number - size()].span; }
  uint64_t bytes_of(uint32_t number) const {
    return number < size() ? (*this)[number].bytes() : chunks.all[number - size()].bytes;
  }

  Chunks chunks;

 private:
  static constexpr int kStartShift = 16;
  static constexpr uint64_t kRoot = 1 << 15;
  static constexpr uint64_t kLarge = kRoot - 1;

  uint64_t pack(Span block, bool is_root) {
    if (block.bytes() >= kLarge) large_ends_[block.start] = block.end;
    return block.start << kStartShift | (is_root ? kRoot : 0) | std::min(block.bytes(), kLarge);
  }
  uint64_t large_end(uint64_t start) const;

  track::FlatArray<uint64_t> entries_;
  tsl::robin_map<uint64_t, uint64_t, AddressHash> large_ends_;
};

}  // namespace tracelens::inspect
