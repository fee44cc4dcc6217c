#pragma once

#include <span>

#include "collector/profile/profile.h"

namespace tracelens::viewer {

// Whether a frame is what every program has: the runtime, the standard library, start-up code, a marker.
bool is_plumbing(const profile::Profile& profile, const profile::Frame& frame);

// The position of the frame that the user would go and change, in a stack that starts with its innermost frame.
size_t lead_frame(const profile::Profile& profile, std::span<const profile::FrameId> stack);

}  // namespace tracelens::viewer
