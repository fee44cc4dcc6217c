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

const profile::Notice* find_notice(const profile::Profile& profile, std::string_view code) {
  const auto found = std::ranges::find(profile.notices, code, &profile::Notice::code);
  return found != profile.notices.end() ? &*found : nullptr;
}

// The notice that says why the profile is incomplete, if one does.
const profile::Notice* find_gap(const profile::Profile& profile) {
  using namespace profile::notice;
  for (const char* code : {kStoppedEarly, kRefused, kLeftOut, kCheckpoint, kLostEvents}) {
    if (const profile::Notice* notice = find_notice(profile, code)) return notice;
  }
  return nullptr;
}

bool is_held_by_vector_ends(const profile::Process& process) {
  return process.vector_end_bytes >= process.maybe_leaked_bytes;
}

}  // namespace

std::string why_maybe_leaked(const profile::Process& process) {
  return fmt::format("may have leaked {} more: {}", format_size(process.maybe_leaked_bytes),
                     is_held_by_vector_ends(process)
                         ? "the only pointer to that memory may be the end of a vector in the block before"
                         : "it took large blocks too fast for their old pointers to be cleared");
}

const char* cure_for_maybe_leaked(const profile::Process& process) {
  return is_held_by_vector_ends(process) ? "Check it with the system's malloc, which keeps blocks apart."
                                         : "Record it with --clear-all.";
}

std::vector<profile::Notice> hidden_heap_notices(const profile::Profile& profile) {
  std::vector<profile::Notice> notices;
  std::set<std::string> seen;
  for (const profile::Process& process : profile.processes) {
    for (const profile::Notice& heap : process.hidden_heaps) {
      const std::string text = fmt::format("the figures of {} miss a heap: {}", program_name(process), heap.text);
      if (seen.insert(text).second) notices.push_back({profile::notice::kHiddenHeap, text});
    }
    if (process.maybe_leaked_bytes == 0) continue;
    const std::string text =
        fmt::format("{} {}. {}", program_name(process), why_maybe_leaked(process), cure_for_maybe_leaked(process));
    if (seen.insert(text).second) notices.push_back({profile::notice::kMaybeLeaked, text});
  }
  return notices;
}

std::string why_incomplete(const profile::Profile& profile) {
  if (const profile::Notice* gap = find_gap(profile)) return gap->text;
  const auto running = std::ranges::count(profile.processes, profile::Ending::running, &profile::Process::ending);
  if (running == 0) return "tracing stopped before the program did";
  return format_count(running, "process was", "processes were") + " still running when it was written";
}

std::vector<std::string> caveats(const profile::Profile& profile) {
  std::vector<std::string> notes;
  if (profile.sample_bytes > 0) {
    notes.push_back(fmt::format("these are estimates: one allocation in every {} was recorded, on average",
                                format_size(profile.sample_bytes)));
  }
  if (is_incomplete(profile)) notes.push_back("the profile is incomplete: " + why_incomplete(profile));
  if (profile.lost_events > 0 && find_notice(profile, profile::notice::kLostEvents) == nullptr) {
    notes.push_back(format_count(profile.lost_events, "event was", "events were") + " lost");
  }
  std::vector<std::string> hidden;
  for (const profile::Notice& notice : hidden_heap_notices(profile)) hidden.push_back(notice.text);
  std::vector<std::string> untraced;
  for (const profile::Process& process : profile.processes) {
    if (process.untraced.empty()) continue;
    untraced.push_back(fmt::format("{} was not traced: {}", program_name(process), process.untraced));
  }
  const profile::Notice* already_said = is_incomplete(profile) ? find_gap(profile) : nullptr;
  std::vector<std::string> others;
  for (const profile::Notice& notice : profile.notices) {
    const bool repeats_untraced = notice.code == profile::notice::kUntraced && !untraced.empty();
    if (&notice != already_said && !repeats_untraced) others.push_back(notice.text);
  }
  add_some(notes, hidden, "heaps were not traced");
  add_some(notes, untraced, "programs were not traced");
  add_some(notes, others, "warnings");
  return notes;
}

}  // namespace tracelens::viewer
