#pragma once

#include <string>
#include <vector>

#include "collector/profile/profile.h"

namespace tracelens::viewer {

// Whether the figures stop short of the moment that the profile stands for. A snapshot stands for its own moment.
inline bool is_incomplete(const profile::Profile& profile) { return !profile.complete && !profile.snapshot; }

// What a reader must know before trusting the figures: that they are estimates, partial or lack some processes.
// One sentence each, and a bounded number of them.
std::vector<std::string> caveats(const profile::Profile& profile);

}  // namespace tracelens::viewer
