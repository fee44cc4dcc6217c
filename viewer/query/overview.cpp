#include "viewer/query/overview.h"

#include "base/units.h"

namespace tracelens::viewer {

void Overview::add(const profile::Process& process, const Heap& totals) {
  if (const PeakRss rss = peak_rss(process); rss.bytes > highest_rss.bytes) highest_rss = rss;
  if (!process.untraced.empty() && totals.count == 0) return;
  heap += totals;
  highest_peak = std::max(highest_peak, totals.peak_bytes);
  ++traced;
  has_hidden_heap |= !process.hidden_heaps.empty();
  if (process.leaks) {
    ++scanned;
    tells_direct_leaks &= process.tells_direct_leaks;
    is_partly_recorded |= process.is_partly_recorded;
  } else if (process.ending != profile::Ending::exec) {
    if (unscanned++ == 0) leaks_unknown = process.leaks_unknown;
  } else if (unscanned == 0) {
    leaks_unknown = process.leaks_unknown;
  }
}

bool Overview::has_figure(const Measure& measure) const {
  return !measure.is_leak() || (scanned > 0 && (measure != kDirect || tells_direct_leaks));
}

std::string Overview::leak_gap() const {
  if (scanned == 0 || unscanned == 0) return "";
  return format_count(unscanned, "process was", "processes were") + " not scanned" +
         (leaks_unknown.empty() ? "" : ": ") + leaks_unknown;
}

}  // namespace tracelens::viewer
