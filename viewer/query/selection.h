#pragma once

#include <string>
#include <vector>

#include "viewer/query/stacks.h"

namespace tracelens::viewer {

// What a list has one entry for: each line of source that leads some stacks, each such function, or each stack.
enum class Grouping : uint8_t { line, function, stack };

// Throws UserError.
Grouping parse_grouping(std::string_view name);

// What the user narrows a view to, and how it is grouped. An empty or negative field selects all.
struct Narrowing {
  int64_t pid = -1;
  std::string program;
  std::string thread;  // A tid or a name.
  std::string match;
  bool only_functions = false;  // Even if no function here matches, as one in another profile does.
  Grouping grouping = Grouping::line;
  std::vector<std::string> wrappers;  // Patterns for the functions to lead past.
};

// Whether a function that has a name matches. Files and modules are searched only if none does, or a word in the
// program's path would select every stack. Throws UserError for a bad pattern.
bool names_function(const Profile& profile, const std::string& match);

// The part of a profile that a Narrowing leaves.
class Selection {
 public:
  // Throws UserError for a bad pattern, or if no such process or thread is there.
  Selection(const Profile& profile, const Narrowing& narrowing);

  const Narrowing& narrowing() const { return narrowing_; }
  const std::vector<uint32_t>& processes() const { return processes_; }
  bool has_thread(const profile::Thread& thread) const;
  bool matches(profile::StringId function, StackId stack) const {
    return stacks_.empty() || stacks_[index(stack)] || functions_[index(function)];
  }

 private:
  void select_processes(const Profile& profile);
  void select_stacks(const Profile& profile);

  Narrowing narrowing_;
  std::vector<uint32_t> processes_;
  std::vector<bool> stacks_;     // By node; empty with no pattern.
  std::vector<bool> functions_;  // By string.
};

}  // namespace tracelens::viewer
