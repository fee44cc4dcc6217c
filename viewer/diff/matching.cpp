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

// By the name of a file, without its folder, and the hash of a function's name.
using LinesOfFunctions = std::map<std::pair<std::string_view, uint64_t>, std::set<uint32_t>>;

// A function is where it was if one profile has all its lines that the other has, as a later snapshot does. That could
// be chance, so the same must hold for nine tenths of the functions of its file.
std::set<uint64_t> functions_that_moved(const LinesOfFunctions& old_lines, const LinesOfFunctions& new_lines) {
  std::set<uint64_t> moved;
  std::set<uint64_t> old_functions;
  for (const auto& [place, lines] : old_lines) old_functions.insert(place.second);
  std::set<uint64_t> stayed;
  std::map<std::string_view, std::pair<size_t, size_t>> moved_and_all;
  for (const auto& [place, after] : new_lines) {
    const auto before = old_lines.find(place);
    if (before == old_lines.end()) continue;
    const bool is_in_place =
        std::ranges::includes(after, before->second) || std::ranges::includes(before->second, after);
    (is_in_place ? stayed : moved).insert(place.second);
    moved_and_all[place.first].first += is_in_place ? 0 : 1;
    ++moved_and_all[place.first].second;
  }
  for (const auto& [place, lines] : new_lines) {
    const auto [moved_in_file, all_in_file] = moved_and_all[place.first];
    const bool is_in_other_file = old_functions.contains(place.second) && !stayed.contains(place.second);
    if (is_in_other_file || (stayed.contains(place.second) && moved_in_file * 10 > all_in_file))
      moved.insert(place.second);
  }
  return moved;
}

}  // namespace

MatchingNames::MatchingNames(const Profile& old_profile, const Profile& new_profile)
    : of_one_build_(modules_of_one_build(old_profile, new_profile)) {}

std::string MatchingNames::operator()(const std::string& function) const {
  if (!is_unnamed(function) || of_one_build_.contains(without_offset(function))) return function;
  return std::string(without_offset(function)) + "0x…";
}

std::array<Matching, 2> match_frames(const Profile& old_profile, const Profile& new_profile) {
  const MatchingNames matching_name(old_profile, new_profile);
  const std::array profiles{&old_profile, &new_profile};
  std::array<Matching, 2> matchings;
  std::array<LinesOfFunctions, 2> lines;
  for (size_t side = 0; side < 2; ++side) {
    const Profile& profile = *profiles.at(side);
    for (const Frame& frame : profile.frames) {
      const uint64_t function = hash_text(matching_name(profile[frame.function]));
      matchings.at(side).by_function.push_back(function);
      lines.at(side)[{base_name(profile[frame.file]), function}].insert(frame.line);
    }
  }
  const std::set<uint64_t> moved = functions_that_moved(lines[0], lines[1]);
  for (size_t side = 0; side < 2; ++side) {
    const Profile& profile = *profiles.at(side);
    Matching& matching = matchings.at(side);
    for (const Frame& frame : profile.frames) {
      const uint64_t function = matching.by_function[matching.by_line.size()];
      const uint64_t line = hash_pair(hash_text(base_name(profile[frame.file])), frame.line);
      matching.by_line.push_back(moved.contains(function) ? function : hash_pair(function, line));
    }
  }
  return matchings;
}

}  // namespace tracelens::viewer
