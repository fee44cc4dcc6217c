#pragma once

#include <string>
#include <vector>

#include "collector/profile/profile.h"

namespace tracelens::profile {

// Gives a profile from an older tracelens the codes that it lacks. `warnings` is the file's list of that name: each
// text that is in no notice becomes one. This is the only place that looks at a message's wording, which is safe
// because the files that it serves are already written.
void upgrade(Profile& profile, const std::vector<std::string>& warnings);

}  // namespace tracelens::profile
