#pragma once

#include "collector/profile/profile.h"

namespace tracelens::symbols {

// Adds a notice with the flags to use, where Java or Node has run without those that name its code.
void advise_on_unnamed_code(profile::Profile& profile);

}  // namespace tracelens::symbols
