// Which frame of a stack the user would go and change.
#pragma once

#include <span>

#include "collector/profile/profile.h"

namespace tracelens::profile {

// A frame's claim to lead its stack. Higher is more likely to be the user's own code.
enum class Claim : uint8_t { none, runtime, allocator, unnamed, named, has_source, own_method };

struct FrameRole {
  Claim claim = Claim::none;
  Claim outermost_claim = Claim::none;  // Its claim where it is the outermost frame.
  bool is_plumbing = false;             // What every program has: the runtime, the standard library, start-up code.
  bool is_wrapper = false;              // Only passes a request for memory on, as operator new and the containers do.
  bool is_marker = false;               // Stands for no code.
  bool is_unnamed = false;
};

FrameRole frame_role(const Profile& profile, const Frame& frame);

inline bool is_plumbing(const Profile& profile, const Frame& frame) { return frame_role(profile, frame).is_plumbing; }

// The position of the innermost frame with the highest claim, in a stack that starts with its innermost frame.
size_t lead_frame(const Profile& profile, std::span<const FrameId> stack);

}  // namespace tracelens::profile
