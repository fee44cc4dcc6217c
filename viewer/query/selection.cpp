#include "viewer/query/selection.h"

#include <fmt/format.h>

#include <algorithm>
#include <numeric>

#include "base/error.h"
#include "viewer/query/names.h"
#include "viewer/query/pattern.h"

namespace tracelens::viewer {
namespace {

std::vector<bool> matching_strings(const Profile& profile, const std::string& match) {
  const Pattern pattern(match);
  std::vector<bool> matches;
  for (const std::string& text : profile.strings) matches.push_back(pattern.is_in(text));
  return matches;
}

bool has_named_function(const Profile& profile, const std::vector<bool>& matches) {
  const auto has = [&](profile::StringId text) { return matches[index(text)] && !is_unnamed(profile[text]); };
  const auto names_site = [&](const auto& site) { return has(site.key.function); };
  return std::ranges::any_of(profile.frames, has, &Frame::function) ||
         std::ranges::any_of(profile.processes, [&](const Process& process) {
           return std::ranges::any_of(process.heap_sites.function, has) ||
                  std::ranges::any_of(process.call_sites, names_site);
         });
}

}  // namespace

Grouping parse_grouping(std::string_view name) {
  if (name == "line") return Grouping::line;
  if (name == "function") return Grouping::function;
  if (name == "stack") return Grouping::stack;
  throw UserError(fmt::format("--group: '{}' is not line, function or stack.", name));
}

bool names_function(const Profile& profile, const std::string& match) {
  return has_named_function(profile, matching_strings(profile, match));
}

Selection::Selection(const Profile& profile, const Narrowing& narrowing) : narrowing_(narrowing) {
  select_processes(profile);
  if (!narrowing.match.empty()) select_stacks(profile);
}

bool Selection::has_thread(const profile::Thread& thread) const {
  const std::string& wanted = narrowing_.thread;
  return wanted.empty() || thread.name == wanted || std::to_string(thread.tid) == wanted;
}

void Selection::select_processes(const Profile& profile) {
  processes_.resize(profile.processes.size());
  std::iota(processes_.begin(), processes_.end(), 0);
  const auto keep = [&](std::string_view what, auto test) {
    std::erase_if(processes_, [&](uint32_t process) { return !test(profile.processes[process]); });
    if (processes_.empty()) throw UserError(fmt::format("found no {}. 'tracelens report --json' lists them.", what));
  };
  if (narrowing_.pid >= 0) {
    keep(fmt::format("process with pid {}", narrowing_.pid),
         [&](const Process& process) { return process.pid == narrowing_.pid; });
  }
  if (!narrowing_.program.empty()) {
    keep(fmt::format("process of the program '{}'", narrowing_.program),
         [&](const Process& process) { return program_name(process) == base_name(narrowing_.program); });
  }
  if (!narrowing_.thread.empty()) {
    keep(fmt::format("thread with the id or name '{}'", narrowing_.thread), [&](const Process& process) {
      return std::ranges::any_of(process.threads, [&](const profile::Thread& thread) { return has_thread(thread); });
    });
  }
}

void Selection::select_stacks(const Profile& profile) {
  functions_ = matching_strings(profile, narrowing_.match);
  const auto has = [&](profile::StringId text) -> bool { return functions_[index(text)]; };
  const bool only_functions = narrowing_.only_functions || has_named_function(profile, functions_);
  stacks_ = stacks_with(profile, [&](const Frame& frame) {
    return has(frame.function) || (!only_functions && (has(frame.module) || has(frame.file)));
  });
}

}  // namespace tracelens::viewer
