#pragma once

#include <string>

#include "collector/profile/profile.h"

namespace tracelens::viewer {

// The few lines that `run` prints, each with its newline.
std::string run_summary(const profile::Profile& profile);

}  // namespace tracelens::viewer
