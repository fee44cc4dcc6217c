// Finds what keeps the objects on a stopped .NET process's GC heap alive.
#pragma once

#include "collector/inspect/gc_objects.h"

namespace tracelens::inspect {

// Fills in the graph's `roots`, `statics` and `stacks`. Static fields, handles and the finalizer queue are read
// exactly. In stacks, any word that points to an object counts. Throws Undetermined.
HiddenReferences read_gc_roots(Memory& memory, const GcHeap& heap, jit::dotnet::RuntimeTypes& types,
                               const std::vector<Thread>& threads, GcGraph& graph);

}  // namespace tracelens::inspect
