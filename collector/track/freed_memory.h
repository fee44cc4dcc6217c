// The blocks that a process has freed.
//
// A forked child knows neither where its allocator's memory lies nor, unless that is glibc's, where the blocks that it
// inherited end. So all of its heap is a root of the leak scan, except for what is listed here.
#pragma once

#include "collector/track/block_table.h"

namespace tracelens::track {

class FreedMemory {
 public:
  using Range = std::pair<uint64_t, uint64_t>;  // Start and end.

  void add(uint64_t address, uint64_t size) {
    constexpr size_t kMostMemory = size_t{16} << 20;
    if (blocks_.memory() < kMostMemory) blocks_.put(address, {size, 0});
  }

  // Anything may be mapped there next.
  void note_unmapped(Range range) {
    constexpr size_t kMostRanges = 4096;
    if (unmapped_.size() == kMostRanges) unmapped_ = {{0, UINT64_MAX}};
    unmapped_.push_back(range);
  }

  // They may overlap each other, live blocks and unmapped().
  const BlockTable& blocks() const { return blocks_; }
  const std::vector<Range>& unmapped() const { return unmapped_; }

 private:
  BlockTable blocks_;
  std::vector<Range> unmapped_;
};

}  // namespace tracelens::track
