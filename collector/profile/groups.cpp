#include "collector/profile/groups.h"

#include <algorithm>

namespace tracelens::profile {

FrameGroups::FrameGroups(const Profile& profile) : line(profile.frames.size()), function(profile.frames.size()) {
  // The file tells static functions of one name apart.
  const auto function_of = [](const Frame& frame) {
    return std::pair(uint64_t{index(frame.function)} << 32 | index(frame.module), frame.file);
  };
  std::vector<FrameId> sorted(profile.frames.size());
  for (uint32_t row = 0; row < sorted.size(); ++row) sorted[row] = FrameId{row};
  std::ranges::stable_sort(sorted, {},
                           [&](FrameId id) { return std::pair(function_of(profile[id]), profile[id].line); });
  FrameId of_line = FrameId::none;
  FrameId of_function = FrameId::none;
  for (const FrameId id : sorted) {
    if (function_of(profile[id]) != function_of(profile[of_function])) of_function = id;
    if (of_function == id || profile[id].line != profile[of_line].line) of_line = id;
    line[index(id)] = of_line;
    function[index(id)] = of_function;
  }
}

}  // namespace tracelens::profile
