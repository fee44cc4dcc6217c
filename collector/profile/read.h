#pragma once

#include <functional>
#include <string>
#include <string_view>

#include "collector/profile/profile.h"

namespace tracelens::profile {

// Told now and then how much of the file has been read, from 0 to 1.
using Progress = std::function<void(double)>;

// Both throw UserError unless the input is a whole profile whose every index is in range.
Profile read_profile(const std::string& path, const Progress& progress = {});
Profile parse_profile(std::string_view json, const std::string& name);

}  // namespace tracelens::profile
