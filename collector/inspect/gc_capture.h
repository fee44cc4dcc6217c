// The steps that a scan, and above all a snapshot with holders, adds in a .NET process.
#pragma once

#include "collector/inspect/stop_the_world.h"

namespace tracelens::inspect {

// Forces a collection, and lets the finalizers run. What the dead objects held is then freed, or shows as leaked.
// It also waits for the samples of all that was allocated before.
void collect_managed_garbage(const Subject& subject);

// Stops any process. While a GC is moving or sweeping objects, the live ones cannot be told from the dead, so this
// waits for a moment when it is not. False if none came in time: the threads are then stopped all the same.
bool stop_between_collections(const Subject& subject, bool is_at_exit, bool is_urgent,
                              std::optional<StopTheWorld>& stop);

// The graph takes at most half of what the native blocks leave of the budget.
std::shared_ptr<GcGraph> capture_gc_heap(const Subject& subject, const StopTheWorld& stop, bool has_room);

}  // namespace tracelens::inspect
