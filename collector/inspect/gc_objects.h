// Walks a stopped .NET process's GC heap from object to object, and notes their references.
#pragma once

#include <set>

#include "collector/inspect/gc_graph.h"
#include "collector/inspect/gc_regions.h"

namespace tracelens::inspect {

// The references that no object's fields hold.
struct HiddenReferences {
  std::multimap<uint64_t, uint64_t> values_by_key;  // Of dependent handles.
  // For each collectible context, by the address of its native LoaderAllocator: the object that keeps it loaded.
  std::unordered_map<uint64_t, uint64_t> context_objects;
};

// Fills in the graph's `objects` and `types`, and turns the addresses in its `roots` into numbers. The graph may take
// about `room` bytes. Throws Undetermined.
void read_gc_objects(Memory& memory, const GcHeap& heap, jit::dotnet::RuntimeTypes& types,
                     const HiddenReferences& hidden, uint64_t room, GcGraph& graph);

}  // namespace tracelens::inspect
