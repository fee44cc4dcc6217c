#pragma once

#include "base/json_writer.h"
#include "collector/profile/profile.h"

namespace tracelens::profile {

// Streams the profile as one line of valid UTF-8 JSON, in pieces of bounded size.
// `add_conclusions` may add members to the object "conclusions".
void write_profile(const Profile& profile, const Sink& sink,
                   const std::function<void(JsonWriter&)>& add_conclusions = {});

}  // namespace tracelens::profile
