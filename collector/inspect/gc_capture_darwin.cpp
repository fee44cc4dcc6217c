#include "collector/inspect/gc_capture.h"

namespace tracelens::inspect {

void collect_managed_garbage(const Subject& /*subject*/) {}

void stop_between_collections(const Subject& /*subject*/, std::chrono::milliseconds /*patience*/,
                              std::optional<StopTheWorld>& /*stop*/) {}

std::shared_ptr<GcGraph> capture_gc_heap(const Subject& /*subject*/, const StopTheWorld& /*stop*/, bool /*has_room*/) {
  return nullptr;
}

}  // namespace tracelens::inspect
