#include "viewer/query/overview.h"

#include "base/units.h"

namespace tracelens::viewer {

void Overview::add(const profile::Process& process, const Heap& totals) {
  if (!process.untraced.empty() && totals.count == 0) return;
  heap += totals;
  highest_peak = std::max(highest_peak, totals.peak_bytes);
  ++traced;
  if (process.leaks) {
    ++scanned;
  } else if (process.ending != profile::Ending::exec) {
    if (unscanned++ == 0) leaks_unknown = process.leaks_unknown;
  } else if (unscanned == 0) {
    leaks_unknown = process.leaks_unknown;
  }
}

std::string Overview::leak_gap() const {
  if (scanned == 0 || unscanned == 0) return "";
  return format_count(unscanned, "process was", "processes were") + " not scanned" +
         (leaks_unknown.empty() ? "" : ": ") + leaks_unknown;
}

}  // namespace tracelens::viewer
