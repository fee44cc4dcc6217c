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
  bool hides_callees = false;  // An allocator's entry point: no frame that it calls can lead.
  bool is_start_up = false;    // It and all its callers only start the program or the thread.
};

// `is_allocator` says so of a function whose name does not.
FrameRole frame_role(const Profile& profile, const Frame& frame, bool is_allocator = false);

inline bool is_plumbing(const Profile& profile, const Frame& frame) { return frame_role(profile, frame).is_plumbing; }

// Finds the lead of a stack: the innermost frame with the highest claim, apart from those that an allocator hides.
class LeadSearch {
 public:
  // Takes the frames from the outermost on, and returns whether this one leads those so far.
  bool add(const FrameRole& role) {
    const Claim claim = has_begun_ ? role.claim : role.outermost_claim;
    const bool leads = !is_over_ && claim >= best_;
    if (leads) best_ = claim;
    has_begun_ = true;
    is_over_ |= role.hides_callees;
    return leads;
  }

 private:
  Claim best_ = Claim::none;
  bool has_begun_ = false;
  bool is_over_ = false;
};

// The position of the lead, in a stack that starts with its innermost frame.
size_t lead_frame(const Profile& profile, std::span<const FrameId> stack);

}  // namespace tracelens::profile
