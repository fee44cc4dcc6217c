// Finds the suppression that matches a site's stack.
#pragma once

#include <optional>
#include <unordered_map>

#include "viewer/check/suppressions.h"
#include "viewer/check/valgrind_names.h"
#include "viewer/query/stacks.h"

namespace tracelens::viewer {

// The first rule that takes a site's direct leaks, and the first that takes its indirect ones.
struct SiteMatch {
  std::optional<size_t> direct;
  std::optional<size_t> indirect;
};

class StackMatcher {
 public:
  StackMatcher(const Profile& profile, const std::vector<Suppression>& rules) : profile_(profile), rules_(rules) {}

  // `is_hosted`: the code that allocated is not a virtual machine's, but runs on one. The machine's frames are in all
  // such stacks, so a LeakSanitizer pattern for the machine does not see them.
  SiteMatch match(const profile::SiteKey& key, bool is_hosted);

 private:
  // A frame as valgrind might have seen it.
  struct Step {
    std::string function;
    const Frame* frame;  // Null for the allocator, which valgrind replaces.
    bool is_optional;
  };

  std::optional<size_t> first_pattern_in(const std::string& text);  // Of the profile's.
  const std::string& file_of(const Frame& frame) const;
  std::optional<size_t> first_pattern_in(const Frame& frame);
  std::optional<size_t> first_pattern_in(StackId stack);
  std::optional<size_t> first_pattern_in(const profile::SiteKey& key, bool is_hosted);
  std::vector<Step> valgrind_stack(const profile::SiteKey& key) const;
  const std::string& real_path(profile::StringId module);
  bool matches(const FramePattern& pattern, const Step& step);
  bool matches(const Suppression& rule, const std::vector<Step>& stack);

  const Profile& profile_;
  const std::vector<Suppression>& rules_;
  std::unordered_map<const std::string*, std::optional<size_t>> first_patterns_;
  std::unordered_map<StackId, std::optional<size_t>> stack_patterns_{{StackId::empty, std::nullopt}};
  std::unordered_map<const FramePattern*, FunctionPattern> functions_;
  std::unordered_map<profile::StringId, std::string> real_paths_;
};

}  // namespace tracelens::viewer
