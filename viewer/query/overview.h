#pragma once

#include <string>

#include "viewer/query/figures.h"

namespace tracelens::viewer {

// The totals of several processes.
struct Overview {
  Heap heap;  // Its peak is the sum of theirs.
  uint64_t highest_peak = 0;
  PeakRss highest_rss;
  size_t traced = 0;
  size_t scanned = 0;
  size_t unscanned = 0;            // Not counting those that ended in exec, whose heap went with them.
  std::string leaks_unknown;       // Why the first of these was not.
  bool tells_direct_leaks = true;  // In every scanned process.
  bool is_partly_recorded = false;
  bool has_hidden_heap = false;

  void add(const profile::Process& process, const Heap& totals);
  bool knows_leaks() const { return scanned > 0 && unscanned == 0; }
  // Whether the processes that were scanned, if any, have this figure.
  bool has_figure(const Measure& measure) const;
  // What to say beside leaks that are known in only some of the processes. Otherwise empty.
  std::string leak_gap() const;
};

}  // namespace tracelens::viewer
