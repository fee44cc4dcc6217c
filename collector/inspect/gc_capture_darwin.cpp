#include "collector/inspect/gc_capture.h"

namespace tracelens::inspect {

void collect_managed_garbage(const Subject& /*subject*/) {}

bool stop_between_collections(const Subject& subject, bool is_at_exit, bool /*is_urgent*/,
                              std::optional<StopTheWorld>& stop) {
  stop.emplace(subject, is_at_exit, [] { return false; });
  return true;
}

std::shared_ptr<GcGraph> capture_gc_heap(const Subject& /*subject*/, const StopTheWorld& /*stop*/, bool /*has_room*/) {
  return nullptr;
}

}  // namespace tracelens::inspect
