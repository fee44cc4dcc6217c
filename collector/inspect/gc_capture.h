// The steps that a snapshot with holders adds in a .NET process.
#pragma once

#include <chrono>

#include "collector/inspect/stop_the_world.h"

namespace tracelens::inspect {

// Forces a collection, and lets the finalizers run. What the dead objects held is then freed, or shows as leaked.
void collect_managed_garbage(const Subject& subject);

// While the GC is moving or sweeping objects, this lets the threads go on and stops them again.
void stop_between_collections(const Subject& subject, std::chrono::milliseconds patience,
                              std::optional<StopTheWorld>& stop);

// The graph takes at most half of what the native blocks leave of the budget.
std::shared_ptr<GcGraph> capture_gc_heap(const Subject& subject, const StopTheWorld& stop, bool has_room);

}  // namespace tracelens::inspect
