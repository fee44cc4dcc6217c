// Which frames are one line of source, or one function. Sites are grouped by that of the frame that leads them.
#pragma once

#include <tuple>
#include <vector>

#include "collector/profile/profile.h"

namespace tracelens::profile {

// Equal for the frames of one line.
inline auto line_of(const Frame& frame) { return std::tuple(frame.function, frame.module, frame.file, frame.line); }

// For each frame, the one that stands for all with its line, and with its function. Code with no line numbers has one
// line for each function, and code with no names one function for each address.
struct FrameGroups {
  explicit FrameGroups(const Profile& profile);

  std::vector<FrameId> line;
  std::vector<FrameId> function;
};

}  // namespace tracelens::profile
