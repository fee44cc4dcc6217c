#include "collector/track/descriptor_tracker.h"

namespace tracelens::track {

// There is no /proc to look through.
std::vector<std::optional<protocol::FileId>> look_at_descriptors(const Descriptor& /*process_folder*/,
                                                                 const std::vector<int>& /*descriptors*/) {
  return {};
}

}  // namespace tracelens::track
