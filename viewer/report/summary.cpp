#include "viewer/report/summary.h"

#include <fmt/format.h>
#include <fmt/ranges.h>

#include "base/text.h"
#include "base/units.h"
#include "collector/profile/groups.h"
#include "viewer/query/caveats.h"
#include "viewer/query/leads.h"
#include "viewer/query/leaks.h"
#include "viewer/query/lost_structures.h"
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
  const profile::Process& first = profile.processes.front();
  if (first.ending == profile::Ending::running && !first.leaks)
    verdict += " by the children of " + process_label(first);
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

// Adds a figure up by the line that leads each site.
class LargestLine {
 public:
  explicit LargestLine(const Profile& profile) : profile_(profile) {}

  // One frame for all that have the same line.
  FrameId line(FrameId lead) {
    return lead == FrameId::none ? lead : lines_.try_emplace(line_of(profile_[lead]), lead).first->second;
  }
  void add(FrameId lead, uint64_t bytes) { by_line_[line(lead)] += bytes; }

  // "97.7 KiB (45%) from serve shop.cpp:28", or nothing.
  std::string describe(uint64_t total) const {
    constexpr size_t kLongestSummaryName = 60;
    std::pair<uint64_t, FrameId> largest;
    for (const auto& [frame, bytes] : by_line_) {
      if (frame != FrameId::none) largest = std::max(largest, {bytes, frame});
    }
    if (largest.first == 0) return "";
    const Frame& frame = profile_[largest.second];
    return fmt::format("{} ({}) from {}{}", format_size(largest.first), percent(largest.first, total),
                       abridge(short_name(profile_[frame.function]), kLongestSummaryName),
                       frame.line == 0 ? "" : fmt::format(" {}:{}", base_name(profile_[frame.file]), frame.line));
  }

 private:
  const Profile& profile_;
  std::map<decltype(line_of(Frame{})), FrameId> lines_;
  std::map<FrameId, uint64_t> by_line_;
};

// A direct leak counts with what it holds, as in a report.
std::string largest_leak(const Profile& profile, const Leads& leads) {
  LargestLine largest(profile);
  std::optional<Owners> owners;
  uint64_t leaked = 0;
  for (const Process& process : profile.processes) {
    if (!process.leaks || process.leaks->empty() || process.heap_sites.empty()) continue;
    if (!owners) owners.emplace(profile);
    const bool has_runtime = owners->has_runtime(process);
    const auto lead_of = [&](uint32_t site) {
      const StackId stack = process.heap_sites.stack[site];
      return has_runtime && (*owners)[stack] == Owner::runtime ? FrameId::none : largest.line(leads[stack]);
    };
    for (const auto& [site, leaks] : leaks_by_site(process)) {
      largest.add(lead_of(site), leaks.leaked_bytes);
      leaked += lead_of(site) != FrameId::none ? leaks.leaked_bytes : 0;
    }
    std::map<uint64_t, LostStructure> structures;
    add_lost_structures(
        process, [&](uint32_t site) { return index(lead_of(site)); }, structures);
    for (const auto& [lead, lost] : structures) largest.add(static_cast<FrameId>(lead), lost.held_bytes);
  }
  return largest.describe(leaked);
}

// Of the leaks if there are any, and else of what the largest process held.
std::string largest_line(const Profile& profile) {
  const Leads leads(profile);
  if (const std::string text = largest_leak(profile, leads); !text.empty()) return "largest leak: " + text;

  const Process& largest = *std::ranges::max_element(profile.processes, {},
                                                     [](const Process& process) { return process.totals.peak_bytes; });
  const profile::HeapSites& sites = largest.heap_sites;
  const profile::Figures& held = profile.snapshot ? sites.unfreed_bytes : sites.peak_bytes;
  LargestLine line(profile);
  // `run` waits for this, and most sites hold nothing.
  for (size_t row = 0; row < sites.size(); ++row) {
    if (held[row] > 0) line.add(leads[sites.stack[row]], held[row]);
  }
  const std::string text = line.describe(profile.snapshot ? largest.totals.unfreed_bytes : largest.totals.peak_bytes);
  return text.empty() ? "" : (profile.snapshot ? "most unfreed: " : "most at the peak: ") + text;
}

// Empty unless the program was slowed enough to notice.
std::string waiting_line(const Profile& profile) {
  constexpr uint64_t kLeastNs = 500'000'000;
  constexpr uint64_t kLeastShare = 10;
  uint64_t waited_ns = 0;
  uint64_t end_ns = 0;
  for (const Process& process : profile.processes) {
    waited_ns += process.waited_ns.value_or(0);
    end_ns = std::max(end_ns, process.end_ns);
  }
  if (waited_ns < std::max(kLeastNs, end_ns / kLeastShare)) return "";
  return fmt::format("threads waited {} in all for the collector to keep up. Give it a core of its own{}",
                     format_duration(waited_ns), profile.sample_bytes == 0 ? ", or use --sample 512KiB" : "");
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
  if (const std::string line = waiting_line(profile); !line.empty()) say(line);
  for (const std::string& caveat : caveats(profile)) say(caveat);
  return text;
}

}  // namespace tracelens::viewer
