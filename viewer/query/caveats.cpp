#include "viewer/query/caveats.h"

#include <fmt/core.h>

#include <algorithm>
#include <set>

#include "collector/profile/units.h"
#include "viewer/query/names.h"

namespace tracelens::viewer {
namespace {

constexpr size_t kMostOfAKind = 5;

void add_some(std::vector<std::string>& notes, const std::vector<std::string>& more, std::string_view kind) {
  std::set<std::string_view> seen;
  for (const std::string& note : more) {
    if (seen.insert(note).second && seen.size() <= kMostOfAKind) notes.push_back(note);
  }
  if (seen.size() <= kMostOfAKind) return;
  notes.push_back(fmt::format("{} more {}: see 'tracelens report --json'", seen.size() - kMostOfAKind, kind));
}

}  // namespace

std::vector<std::string> caveats(const profile::Profile& profile) {
  std::vector<std::string> notes;
  if (profile.sample_bytes > 0) {
    notes.push_back(fmt::format("these are estimates: one allocation in every {} was recorded, on average",
                                format_size(profile.sample_bytes)));
  }
  if (is_incomplete(profile)) {
    const auto running = std::ranges::count(profile.processes, profile::Ending::running, &profile::Process::ending);
    notes.push_back(running == 0 ? "the profile is incomplete: tracing stopped before the program did"
                                 : fmt::format("the profile is incomplete: {} still running when it was written",
                                               format_count(running, "process was", "processes were")));
  }
  if (profile.lost_events > 0) notes.push_back(format_count(profile.lost_events, "event was", "events were") + " lost");
  std::vector<std::string> untraced;
  for (const profile::Process& process : profile.processes) {
    if (process.untraced.empty()) continue;
    untraced.push_back(fmt::format("{} was not traced: {}", program_name(process), process.untraced));
  }
  add_some(notes, untraced, "programs were not traced");
  add_some(notes, profile.warnings, "warnings");
  return notes;
}

}  // namespace tracelens::viewer
