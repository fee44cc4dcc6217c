// Who calls the line that leads a group of sites.
#pragma once

#include "viewer/query/leads.h"
#include "viewer/query/sites.h"

namespace tracelens::viewer {

// The stacks of a group that go on to the same caller.
struct CallerBranch {
  WeightedStack heaviest;
  size_t stacks = 0;
  uint64_t weight = 0;
  size_t common_frames = 0;  // That they all have, from this caller outwards. 0 if the stacks end before it.
};

struct Callers {
  size_t common_frames = 0;            // That all stacks have, from the lead's caller outwards,
  std::vector<CallerBranch> branches;  // and where they part after those. Heaviest first.
};

enum class Parting : uint8_t { at_first_caller, where_they_differ };

// `stacks` is not empty.
Callers callers_of(const Profile& profile, const Leads& leads, const std::vector<WeightedStack>& stacks,
                   Parting parting);

}  // namespace tracelens::viewer
