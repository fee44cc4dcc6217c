#include "viewer/query/figures.h"

#include <fmt/format.h>

#include "base/error.h"
#include "base/units.h"
#include "viewer/query/leaks.h"

namespace tracelens::viewer {

std::string Measure::format(uint64_t amount) const { return is_size ? format_size(amount) : format_count(amount); }

Measure parse_measure(std::string_view name) {
  std::string known;
  for (const Measure& measure : kMeasures) {
    if (measure.name == name) return measure;
    known += fmt::format("{}{}", known.empty() ? "" : ", ", measure.name);
  }
  throw UserError(fmt::format("--by: '{}' is not one of {}, holders, managed.", name, known));
}

Heap heap_totals(const profile::Process& process) {
  const profile::Totals& own = process.totals;
  Heap heap{own.allocations, own.bytes, own.peak_bytes, own.unfreed_blocks, own.unfreed_bytes, own.temporary};
  for (const auto& [site, leaks] : leaks_by_site(process)) heap += leaks;
  return heap;
}

int64_t end_unix_ms(const profile::Profile& profile) {
  uint64_t end_ns = 0;
  for (const profile::Process& process : profile.processes) end_ns = std::max(end_ns, process.end_ns);
  return static_cast<int64_t>(static_cast<uint64_t>(profile.start_unix_ms) + end_ns / 1'000'000);
}

std::string PeakRss::format() const {
  if (bytes == 0) return "unknown";
  return (is_exact ? "" : "≥ ") + format_size(bytes);
}

PeakRss peak_rss(const profile::Process& process) {
  if (process.peak_rss_bytes) return {*process.peak_rss_bytes, true};
  uint64_t highest = process.rss ? process.rss->total_bytes : 0;
  for (const profile::TimePoint& bucket : process.timeline) highest = std::max(highest, bucket.rss_bytes);
  return {highest, false};
}

}  // namespace tracelens::viewer
