#include "viewer/report/summary.h"

#include <fmt/format.h>
#include <fmt/ranges.h>

#include "base/text.h"
#include "base/units.h"
#include "collector/profile/groups.h"
#include "viewer/query/caveats.h"
#include "viewer/query/leads.h"
#include "viewer/query/leaks.h"
#include "viewer/query/names.h"
#include "viewer/query/overview.h"
#include "viewer/report/terminal.h"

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
    remarks.push_back(Owners(profile).runtime_name() + " itself lost " + format_size(of_runtime.leaked_bytes));
  if (all.unscanned > 0) remarks.push_back(format_count(all.unscanned, "process", "processes") + " not scanned");
  return remarks.empty() ? verdict : fmt::format("{} ({})", verdict, fmt::join(remarks, "; "));
}

// Adds a figure up by the line that leads each site. Only the sites that have some are looked at, as `run` waits.
class LargestLine {
 public:
  LargestLine(const Profile& profile, const Leads& leads) : profile_(profile), leads_(leads) {}

  void add(StackId stack, uint64_t bytes) {
    if (bytes > 0) by_frame_[leads_[stack]] += bytes;
  }

  // "97.7 KiB (45%) from serve shop.cpp:28", or nothing.
  std::string describe(uint64_t total) const {
    constexpr size_t kLongestSummaryName = 60;
    std::map<decltype(line_of(Frame{})), std::pair<uint64_t, FrameId>> by_line;
    std::pair<uint64_t, FrameId> largest;
    for (const auto& [frame, bytes] : by_frame_) {
      auto& sum = by_line[line_of(profile_[frame])];
      sum = {sum.first + bytes, frame};
      if (frame != FrameId::none) largest = std::max(largest, sum);
    }
    if (largest.first == 0) return "";
    const Frame& frame = profile_[largest.second];
    return fmt::format("{} ({}) from {}{}", format_size(largest.first), percent(largest.first, total),
                       abridge(short_name(profile_[frame.function]), kLongestSummaryName),
                       frame.line == 0 ? "" : fmt::format(" {}:{}", base_name(profile_[frame.file]), frame.line));
  }

 private:
  const Profile& profile_;
  const Leads& leads_;
  std::map<FrameId, uint64_t> by_frame_;
};

// Of the leaks if there are any, and else of what the largest process held.
std::string largest_line(const Profile& profile) {
  const Leads leads(profile);
  LargestLine line(profile, leads);
  std::optional<Owners> owners;
  uint64_t leaked = 0;
  for (const Process& process : profile.processes) {
    if (!process.leaks || process.leaks->empty()) continue;
    if (!owners) owners.emplace(profile);
    const bool has_runtime = owners->has_runtime(process);
    for (const profile::Leak& leak : *process.leaks) {
      if (leak.site >= process.heap_sites.size()) continue;
      const StackId stack = process.heap_sites.stack[leak.site];
      if (has_runtime && (*owners)[stack] == Owner::runtime) continue;
      line.add(stack, leak.bytes);
      leaked += leak.bytes;
    }
  }
  if (const std::string text = line.describe(leaked); !text.empty()) return "largest leak: " + text;

  const Process& largest = *std::ranges::max_element(profile.processes, {},
                                                     [](const Process& process) { return process.totals.peak_bytes; });
  const profile::HeapSites& sites = largest.heap_sites;
  const profile::Figures& held = profile.snapshot ? sites.unfreed_bytes : sites.peak_bytes;
  for (size_t row = 0; row < sites.size(); ++row) line.add(sites.stack[row], held[row]);
  const std::string text = line.describe(profile.snapshot ? largest.totals.unfreed_bytes : largest.totals.peak_bytes);
  return text.empty() ? "" : (profile.snapshot ? "most unfreed: " : "most at the peak: ") + text;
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
    if (const std::string line = largest_line(profile); !line.empty()) say(line);
  }
  if (bad_frees > 0) say(format_count(bad_frees, "bad free") + ", of memory that was not allocated");
  for (const std::string& caveat : caveats(profile)) say(caveat);
  return text;
}

}  // namespace tracelens::viewer
