#pragma once

#include <string>

#include "collector/profile/profile.h"

namespace tracelens::profile {

// The first index that is out of range or could form a cycle, named as jq would. Empty if there is none.
std::string find_fault(const Profile& profile);

}  // namespace tracelens::profile
