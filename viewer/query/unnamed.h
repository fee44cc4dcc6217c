// The modules that a report cannot name.
#pragma once

#include <string>
#include <vector>

#include "collector/profile/profile.h"

namespace tracelens::viewer {

// Those with unnamed frames, the one with the most first. Empty unless such frames are a good part of the program's.
std::vector<const profile::Module*> modules_to_name(const profile::Profile& profile);

// Lines that list them and say what to do, or "". `path` is the profile's.
std::string advise_on_names(const profile::Profile& profile, const std::string& path);

}  // namespace tracelens::viewer
