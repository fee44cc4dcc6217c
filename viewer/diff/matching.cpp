#include "viewer/diff/matching.h"

#include <algorithm>
#include <map>
#include <set>

#include "viewer/query/names.h"

namespace tracelens::viewer {
namespace {

using Names = std::set<std::string_view>;

// Of "module+0xoffset" the "module+", and of "0xaddress" nothing.
std::string_view without_offset(std::string_view function) { return function.substr(0, function.rfind("0x")); }

std::map<std::string_view, Names> unnamed_by_module(const Profile& profile) {
  std::map<std::string_view, Names> modules;
  for (const Frame& frame : profile.frames) {
    const std::string& function = profile[frame.function];
    if (is_unnamed(function)) modules[without_offset(function)].insert(function);
  }
  modules.erase("");
  return modules;
}

// Offsets tell a stripped module's code apart, but only within one build. Two builds share few of them.
Names modules_of_one_build(const Profile& old_profile, const Profile& new_profile) {
  Names same;
  auto new_modules = unnamed_by_module(new_profile);
  for (const auto& [module, old_offsets] : unnamed_by_module(old_profile)) {
    const Names& new_offsets = new_modules[module];
    const auto shared = std::ranges::count_if(old_offsets, [&](auto offset) { return new_offsets.contains(offset); });
    if (static_cast<size_t>(shared) * 10 >= std::min(old_offsets.size(), new_offsets.size()) * 9) same.insert(module);
  }
  return same;
}

}  // namespace

MatchingNames::MatchingNames(const Profile& old_profile, const Profile& new_profile)
    : of_one_build_(modules_of_one_build(old_profile, new_profile)) {}

std::string MatchingNames::operator()(const std::string& function) const {
  if (!is_unnamed(function) || of_one_build_.contains(without_offset(function))) return function;
  return std::string(without_offset(function)) + "0x…";
}

std::pair<Fingerprints, Fingerprints> matching_fingerprints(const Profile& old_profile, const Profile& new_profile) {
  const MatchingNames matching_name(old_profile, new_profile);
  const auto fingerprints = [&](const Profile& profile) {
    return Fingerprints(profile, [&](const Frame& frame) { return hash_text(matching_name(profile[frame.function])); });
  };
  return {fingerprints(old_profile), fingerprints(new_profile)};
}

}  // namespace tracelens::viewer
