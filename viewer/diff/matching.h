#pragma once

#include <array>
#include <set>

#include "viewer/query/stacks.h"

namespace tracelens::viewer {

// The names under which the same code reads the same in two profiles, though addresses, lines and paths moved.
class MatchingNames {
 public:
  MatchingNames(const Profile& old_profile, const Profile& new_profile);

  std::string operator()(const std::string& function) const;

 private:
  std::set<std::string_view> of_one_build_;  // Each as "module+".
};

// For each frame of one profile, a number that is the same for the same code in the other.
using FrameKeys = std::vector<uint64_t>;

struct Matching {
  FrameKeys by_function;
  FrameKeys by_line;  // But by function where the lines may have moved.
};

// For the old profile and the new one.
std::array<Matching, 2> match_frames(const Profile& old_profile, const Profile& new_profile);

}  // namespace tracelens::viewer
