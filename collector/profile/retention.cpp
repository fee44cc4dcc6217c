#include "collector/profile/retention.h"

#include <fmt/format.h>

#include "base/units.h"

namespace tracelens::profile {
namespace {

bool allocator_keeps_much(const RssSplit& rss) {
  constexpr uint64_t kWorthSaying = uint64_t{4} << 20;
  return rss.retained_bytes >= kWorthSaying && rss.retained_bytes > rss.live_heap_bytes &&
         rss.retained_bytes >= rss.total_bytes / 3;
}

// Whether the heap shrank to its final size only as the process ended, as when destructors empty a cache. If the
// process then ran for another second, or made another tenth of its allocations, it lived with the freed memory.
bool shrank_at_exit(const Process& process, uint64_t retained_bytes) {
  constexpr uint64_t kLivedOnNs = 1'000'000'000;
  if (process.ending == Ending::running || process.timeline.empty()) return false;
  const uint64_t low_bytes = process.totals.unfreed_bytes + retained_bytes / 10;
  uint64_t low_since_ns = process.end_ns;
  uint64_t allocations_since = 0;
  for (auto bucket = process.timeline.rbegin(); bucket != process.timeline.rend(); ++bucket) {
    if (bucket->heap_bytes > low_bytes) {
      return process.end_ns < low_since_ns + kLivedOnNs && allocations_since <= process.totals.allocations / 10;
    }
    low_since_ns = bucket->time_ns;
    allocations_since += bucket->allocations;
  }
  return false;
}

}  // namespace

Diagnosis diagnose_resident_memory(const Process& process) {
  if (!process.rss || !allocator_keeps_much(*process.rss)) return {};
  const uint64_t retained = process.rss->retained_bytes;
  Leak leaked;
  for (const Leak& leak : process.leaks.value_or(std::vector<Leak>())) {
    leaked.blocks += leak.blocks;
    leaked.bytes += leak.bytes;
  }
  // Where most of the blocks in between are leaked, the leak is the cause to name.
  const bool is_fragmented =
      process.rss->scattered_bytes.value_or(0) >= retained / 2 && leaked.blocks <= process.totals.unfreed_blocks / 2;
  const bool is_late = shrank_at_exit(process, retained);
  if (is_late && !is_fragmented) {
    return {false, fmt::format("The {} that the allocator holds were freed only as the program ended. What used them "
                               "is under \"Held at the peak\".",
                               format_size(retained))};
  }
  const std::string rest = !process.leaks      ? ". Whether anything leaked besides is unknown"
                           : leaked.bytes == 0 ? ", not a leak"
                                               : fmt::format(". Besides that, {} leaked", format_size(leaked.bytes));
  return {true, fmt::format("The allocator holds {} that is in no live block: that is retention or fragmentation{}.{}",
                            format_size(retained), rest, is_late ? " The heap shrank only just before the end." : "")};
}

}  // namespace tracelens::profile
