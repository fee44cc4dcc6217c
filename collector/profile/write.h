#pragma once

#include "base/sink.h"
#include "collector/profile/profile.h"

namespace tracelens::profile {

// Streams the profile as one line of valid UTF-8 JSON, in pieces of bounded size.
void write_profile(const Profile& profile, const Sink& sink);

}  // namespace tracelens::profile
