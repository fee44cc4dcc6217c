#include "viewer/query/caveats.h"

#include <fmt/format.h>

#include <algorithm>
#include <set>

#include "base/units.h"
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

// Removes the first warning that starts so, and returns it. Or returns nothing.
std::string take(std::vector<std::string>& warnings, std::string_view start) {
  const auto found = std::ranges::find_if(warnings, [&](const std::string& text) { return text.starts_with(start); });
  if (found == warnings.end()) return "";
  std::string warning = std::move(*found);
  warnings.erase(found);
  return warning;
}

std::string why_incomplete(const profile::Profile& profile) {
  const auto running = std::ranges::count(profile.processes, profile::Ending::running, &profile::Process::ending);
  if (running == 0) return "tracing stopped before the program did";
  return format_count(running, "process was", "processes were") + " still running when it was written";
}

}  // namespace

std::vector<std::string> caveats(const profile::Profile& profile) {
  std::vector<std::string> notes;
  if (profile.sample_bytes > 0) {
    notes.push_back(fmt::format("these are estimates: one allocation in every {} was recorded, on average",
                                format_size(profile.sample_bytes)));
  }
  // The collector warns of some things that the fields say too. Its wording is part of the profiles already written.
  std::vector<std::string> warnings;
  for (const profile::Notice& notice : profile.notices) warnings.push_back(notice.text);
  if (is_incomplete(profile)) {
    constexpr std::string_view kCheckpoint = "this is a checkpoint: ";
    const std::string warning = take(warnings, kCheckpoint);
    notes.push_back("the profile is incomplete: " +
                    (warning.empty() ? why_incomplete(profile) : warning.substr(kCheckpoint.size())));
  }
  if (profile.lost_events > 0) {
    const std::string lost = format_count(profile.lost_events, "event was", "events were") + " lost";
    const std::string warning = take(warnings, lost);
    notes.push_back(warning.empty() ? lost : warning);
  }
  std::vector<std::string> untraced;
  for (const profile::Process& process : profile.processes) {
    if (process.untraced.empty()) continue;
    untraced.push_back(fmt::format("{} was not traced: {}", program_name(process), process.untraced));
    std::erase(warnings, fmt::format("{} was not traced: {}",
                                     process.command.empty() ? "a program" : process.command[0], process.untraced));
  }
  if (!untraced.empty()) {
    std::erase_if(warnings, [](const std::string& text) { return text.ends_with(" more programs were not traced"); });
  }
  add_some(notes, untraced, "programs were not traced");
  add_some(notes, warnings, "warnings");
  return notes;
}

}  // namespace tracelens::viewer
