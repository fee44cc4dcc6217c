#include "viewer/query/figures.h"

#include <fmt/format.h>

#include "base/error.h"
#include "base/units.h"

namespace tracelens::viewer {

Heap& Heap::operator+=(const Heap& other) {
  for (const HeapField& field : kHeapFields) this->*field.member += other.*field.member;
  return *this;
}

std::string Measure::format(uint64_t amount) const { return is_size ? format_size(amount) : format_count(amount); }

Measure parse_measure(std::string_view name) {
  std::string known;
  for (const Measure& measure : kMeasures) {
    if (measure.name == name) return measure;
    known += fmt::format("{}{}", known.empty() ? "" : ", ", measure.name);
  }
  throw UserError(fmt::format("--by: '{}' is not one of {}.", name, known));
}

Heap heap_totals(const profile::Process& process) {
  const profile::Totals& own = process.totals;
  Heap heap{own.allocations, own.bytes, own.peak_bytes, own.unfreed_blocks, own.unfreed_bytes, own.temporary};
  if (!process.leaks) return heap;
  for (const profile::Leak& leak : *process.leaks) {
    heap.leaked_blocks += leak.blocks;
    heap.leaked_bytes += leak.bytes;
  }
  return heap;
}

bool shows_retention(const profile::RssSplit& rss) {
  constexpr uint64_t kWorthSaying = uint64_t{4} << 20;
  return rss.retained_bytes >= kWorthSaying && rss.retained_bytes > rss.live_heap_bytes &&
         rss.retained_bytes >= rss.total_bytes / 3;
}

}  // namespace tracelens::viewer
