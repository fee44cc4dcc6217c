// Builds the tree of holders of a GC heap, in which native blocks lie under the objects that hold them.
//
// The roots are taken rank by rank, and each object belongs to the shortest path that reaches it. Only between two
// of the application's static fields is sharing worked out: further down, the objects of a service all lead to each
// other.
#pragma once

#include "collector/inspect/gc_graph.h"
#include "collector/inspect/holders/modules.h"
#include "collector/inspect/holders/origins.h"

namespace tracelens::inspect {

// The native side of a snapshot, if its holders are known.
struct NativeHeap {
  HeapGraph& graph;
  const Origins& origins;
  Modules& modules;
};

// Fills in the GC heap's tables in the one process of `profile`. The native blocks that it finds an owner for are added
// to the process's `holders`, and from then on count for nothing in their graph.
void describe_gc_holders(GcGraph& graph, std::optional<NativeHeap> native, profile::Profile& profile);

}  // namespace tracelens::inspect
