#include "viewer/query/overview.h"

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

}  // namespace tracelens::viewer
