// Names the roots of a GC heap, and ranks them by how likely each is to be the one that a person would change.
#pragma once

#include "collector/inspect/gc_graph.h"
#include "collector/inspect/holders/splitter.h"

namespace tracelens::inspect {

// From the best to the worst.
enum class GcRank : uint8_t {
  own_static,
  own_thread_static,
  main_stack,  // It has the host of a service, and with that the singletons that are injected.
  other_static,
  other_thread_static,
  strong_handle,
  pinned_handle,
  other_stack,
  thread_storage,
  finalizer_queue,
};

// In order of rank, and then of name. It asks the runtime for names, so it is for the thread that names addresses.
std::vector<Group> group_gc_roots(const GcGraph& graph, const profile::Process& process);

// Nearly any object leads to the framework's singletons, such as its timer queues, and from there to all their users.
// This removes those references, so that a singleton counts under the framework's own static field.
void fence_off_singletons(GcGraph& graph);

}  // namespace tracelens::inspect
