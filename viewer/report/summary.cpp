#include "viewer/report/summary.h"

#include <fmt/format.h>

#include "base/text.h"
#include "base/units.h"
#include "viewer/query/caveats.h"
#include "viewer/query/overview.h"

namespace tracelens::viewer {
namespace {

std::string leak_verdict(const Overview& all) {
  if (all.scanned == 0) return "reachability not determined";
  std::string verdict = "nothing leaked";
  if (all.heap.leaked_blocks > 0) {
    verdict = fmt::format("{} leaked in {}", format_size(all.heap.leaked_bytes),
                          format_count(all.heap.leaked_blocks, "block"));
  }
  if (all.unscanned > 0)
    verdict += fmt::format(" ({} not scanned)", format_count(all.unscanned, "process", "processes"));
  return verdict;
}

}  // namespace

std::string run_summary(const profile::Profile& profile) {
  std::string text;
  const auto say = [&](std::string_view line) { text += fmt::format("tracelens: {}\n", printable(line)); };
  Overview all;
  uint64_t bad_frees = 0;
  for (const profile::Process& process : profile.processes) {
    all.add(process, heap_totals(process));
    bad_frees += process.totals.unmatched_frees;
  }
  if (all.traced > 0) {
    say(fmt::format("{} ({}){} {}", format_count(all.heap.count, "allocation"), format_size(all.heap.bytes),
                    all.traced > 1 ? fmt::format(" in {} processes, highest peak", format_count(all.traced)) : ", peak",
                    format_size(all.highest_peak)));
    say(fmt::format("{} unfreed in {}, {}", format_size(all.heap.unfreed_bytes),
                    format_count(all.heap.unfreed_blocks, "block"), leak_verdict(all)));
  }
  if (bad_frees > 0) say(format_count(bad_frees, "bad free") + ", of memory that was not allocated");
  for (const std::string& caveat : caveats(profile)) say(caveat);
  return text;
}

}  // namespace tracelens::viewer
