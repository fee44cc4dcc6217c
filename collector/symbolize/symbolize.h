// Names a finished profile's frames, from debug files that were not at hand when it was recorded.
#pragma once

#include <functional>

#include "collector/profile/profile.h"

namespace tracelens::symbolize {

struct Options {
  std::vector<std::string> folders;
  bool asks_debuginfod = false;
};

// `tell` gets one line for each module that has frames, on what was found. Returns whether any has gained names.
// Throws UserError for options that cannot work.
bool symbolize_profile(profile::Profile& profile, const Options& options,
                       const std::function<void(std::string_view)>& tell);

}  // namespace tracelens::symbolize
