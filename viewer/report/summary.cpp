#include "viewer/report/summary.h"

#include <fmt/format.h>
#include <fmt/ranges.h>

#include "base/text.h"
#include "base/units.h"
#include "viewer/query/caveats.h"
#include "viewer/query/leaks.h"
#include "viewer/query/overview.h"

namespace tracelens::viewer {
namespace {

Heap leaks_of_runtime(const profile::Profile& profile) {
  const Owners owners(profile);
  Heap sum;
  for (const profile::Process& process : profile.processes) sum += runtime_leaks(process, owners);
  return sum;
}

std::string leak_verdict(const profile::Profile& profile, const Overview& all) {
  if (all.scanned == 0) return "reachability not determined";
  const Heap of_runtime = all.heap.leaked_blocks > 0 ? leaks_of_runtime(profile) : Heap{};
  const uint64_t blocks = all.heap.leaked_blocks - of_runtime.leaked_blocks;
  const uint64_t bytes = all.heap.leaked_bytes - of_runtime.leaked_bytes;
  std::string verdict = "nothing leaked";
  if (blocks > 0) verdict = fmt::format("{} leaked in {}", format_size(bytes), format_count(blocks, "block"));
  verdict += leak_coverage(all.is_partly_recorded, all.has_hidden_heap);

  std::vector<std::string> remarks;
  const uint64_t direct_blocks = all.heap.direct_blocks - of_runtime.direct_blocks;
  if (all.tells_direct_leaks && direct_blocks < blocks) {
    remarks.push_back(fmt::format("{} in {} directly", format_size(all.heap.direct_bytes - of_runtime.direct_bytes),
                                  format_count(direct_blocks, "block")));
  }
  if (of_runtime.leaked_blocks > 0)
    remarks.push_back("the .NET runtime itself lost " + format_size(of_runtime.leaked_bytes));
  if (all.unscanned > 0) remarks.push_back(format_count(all.unscanned, "process", "processes") + " not scanned");
  return remarks.empty() ? verdict : fmt::format("{} ({})", verdict, fmt::join(remarks, "; "));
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
    say(fmt::format("{} ({}){} {}{}", format_count(all.heap.count, "allocation"), format_size(all.heap.bytes),
                    all.traced > 1 ? fmt::format(" in {} processes, highest peak", format_count(all.traced)) : ", peak",
                    format_size(all.highest_peak),
                    all.highest_rss.is_exact ? ", peak RSS " + all.highest_rss.format() : ""));
    say(fmt::format("{} unfreed in {}, {}", format_size(all.heap.unfreed_bytes),
                    format_count(all.heap.unfreed_blocks, "block"), leak_verdict(profile, all)));
  }
  if (bad_frees > 0) say(format_count(bad_frees, "bad free") + ", of memory that was not allocated");
  for (const std::string& caveat : caveats(profile)) say(caveat);
  return text;
}

}  // namespace tracelens::viewer
