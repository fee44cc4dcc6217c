// What the leak scan must know of a .NET process. In any other process, every answer is empty.
#pragma once

#include "collector/inspect/gc_regions.h"
#include "collector/inspect/layout.h"

namespace tracelens::inspect {

class DotnetScan {
 public:
  // Whether the block with this number in the layout has not been reached so far.
  using IsLost = std::function<bool(uint32_t)>;

  // The process stands still for as long as this is used.
  DotnetScan(Memory& memory, const Layout& layout, const std::vector<Thread>& threads);

  // The remains of collected objects, and the JIT compiler's spare memory, which lies in heap blocks.
  // No word there counts as a pointer.
  const SpanSet& dead_memory() const { return dead_memory_; }
  // The part of that which may hold new objects after all.
  const SpanSet& doubtful_gaps() const { return doubtful_gaps_; }
  SpanSet live_objects() const;

  // The lost blocks that these objects point to from an unaligned place, as a packed struct can. They are roots.
  std::vector<uint64_t> unaligned_pointers(const SpanSet& objects, const IsLost& is_lost) const;

  // The lost blocks that the runtime made only for our event session and perf map. They are no leaks of the program.
  // They are no roots either: they keep addresses that have been freed, and may have been handed out again.
  SpanSet lost_for_tracing(const IsLost& is_lost) const;

 private:
  Memory& memory_;
  const Layout& layout_;
  SpanSet runtime_data_;
  std::vector<GcRegion> regions_;
  SpanSet dead_memory_;
  SpanSet doubtful_gaps_;
};

}  // namespace tracelens::inspect
