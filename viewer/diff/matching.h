#pragma once

#include <set>
#include <utility>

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

std::pair<Fingerprints, Fingerprints> matching_fingerprints(const Profile& old_profile, const Profile& new_profile);

}  // namespace tracelens::viewer
