#include "viewer/report/summary.h"

#include <fmt/core.h>

#include <algorithm>

#include "collector/profile/text.h"
#include "collector/profile/units.h"

namespace tracelens::viewer {
namespace {

using profile::Process;

constexpr size_t kMostNotes = 5;

struct Sums {
  profile::Totals totals;  // Its peak is the highest of any one process.
  uint64_t leaked_blocks = 0;
  uint64_t leaked_bytes = 0;
  size_t traced = 0;
  size_t scanned = 0;
  size_t unscanned = 0;
  size_t running = 0;
};

Sums add_up(const std::vector<Process>& processes) {
  Sums sums;
  for (const Process& process : processes) {
    if (!process.untraced.empty()) continue;
    sums.totals.allocations += process.totals.allocations;
    sums.totals.bytes += process.totals.bytes;
    sums.totals.unmatched_frees += process.totals.unmatched_frees;
    sums.totals.peak_bytes = std::max(sums.totals.peak_bytes, process.totals.peak_bytes);
    ++sums.traced;
    if (process.ending == profile::Ending::exec) continue;  // Its heap went with it.
    sums.totals.unfreed_blocks += process.totals.unfreed_blocks;
    sums.totals.unfreed_bytes += process.totals.unfreed_bytes;
    if (process.ending == profile::Ending::running) ++sums.running;
    ++(process.leaks ? sums.scanned : sums.unscanned);
    if (!process.leaks) continue;
    for (const profile::Leak& leak : *process.leaks) {
      sums.leaked_blocks += leak.blocks;
      sums.leaked_bytes += leak.bytes;
    }
  }
  return sums;
}

std::string leak_verdict(const Sums& sums) {
  if (sums.scanned == 0) return "not scanned for leaks";
  const std::string verdict = sums.leaked_blocks == 0 ? "nothing leaked"
                                                      : fmt::format("{} leaked in {}", format_size(sums.leaked_bytes),
                                                                    format_count(sums.leaked_blocks, "block"));
  if (sums.unscanned == 0) return verdict;
  return fmt::format("{} ({} not scanned)", verdict, format_count(sums.unscanned, "process", "processes"));
}

}  // namespace

std::string run_summary(const profile::Profile& profile) {
  std::string text;
  const auto say = [&](std::string_view line) { text += fmt::format("tracelens: {}\n", printable(line)); };
  const auto say_some = [&](const std::vector<std::string>& notes, std::string_view kind) {
    std::for_each_n(notes.begin(), std::min(notes.size(), kMostNotes), say);
    if (notes.size() > kMostNotes) say(fmt::format("and {} more {}", format_count(notes.size() - kMostNotes), kind));
  };

  const Sums sums = add_up(profile.processes);
  if (sums.traced > 0) {
    const bool many = sums.traced > 1;
    say(fmt::format("{}{} ({}){}, {}peak {}", profile.sample_bytes > 0 ? "estimated from samples: " : "",
                    format_count(sums.totals.allocations, "allocation"), format_size(sums.totals.bytes),
                    many ? fmt::format(" in {} processes", format_count(sums.traced)) : "", many ? "highest " : "",
                    format_size(sums.totals.peak_bytes)));
    say(fmt::format("{} unfreed in {}, {}", format_size(sums.totals.unfreed_bytes),
                    format_count(sums.totals.unfreed_blocks, "block"), leak_verdict(sums)));
  }
  if (sums.totals.unmatched_frees > 0) {
    say(format_count(sums.totals.unmatched_frees, "free") + " of memory that was not allocated");
  }
  if (sums.running > 0) say(format_count(sums.running, "process is", "processes are") + " still running");
  if (profile.lost_events > 0) say(format_count(profile.lost_events, "event was", "events were") + " lost");
  if (!profile.complete && sums.running == 0) say("the profile is incomplete");

  std::vector<std::string> untraced;
  for (const Process& process : profile.processes) {
    if (process.untraced.empty()) continue;
    const std::string note = fmt::format("{} was not traced: {}",
                                         process.command.empty() ? "a process" : process.command[0], process.untraced);
    // Repeats are dropped only among those shown, which keeps this linear.
    const auto shown = untraced.begin() + static_cast<ptrdiff_t>(std::min(untraced.size(), kMostNotes));
    if (std::find(untraced.begin(), shown, note) == shown) untraced.push_back(note);
  }
  say_some(untraced, "not traced");
  say_some(profile.warnings, "in the profile's warnings");
  return text;
}

}  // namespace tracelens::viewer
