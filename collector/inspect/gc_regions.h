// The regions of a stopped .NET process's GC heap, read from the variables that the GC publishes for debuggers.
// Their layout is the versioned interface of gcinterface.dac.h, in the runtime's source.
#pragma once

#include "collector/inspect/memory.h"

namespace tracelens::inspect {

struct GcRegion {
  Span objects;  // Empty in a region that is not in use.
  uint64_t committed_end = 0;
  bool is_allocated_in = false;  // The program's threads make new objects here. Elsewhere only a collection does.
};

// The addresses of the two variables that tell what the GC is doing. 0 until it has a heap.
struct GcPhase {
  uint64_t invalid_count = 0;
  uint64_t background_state = 0;

  bool is_moving_or_sweeping(Memory& memory) const;
};

struct GcHeap {
  bool is_found = false;  // False for a layout that we do not know, and then the rest is empty.
  bool is_server = false;
  SpanSet reserved;  // For objects, and for the GC's own tables.
  uint64_t handle_tables = 0;

  // These are empty while a collection is moving or sweeping objects.
  std::vector<GcRegion> regions;       // In order of address. Some may be left out.
  SpanSet frozen;                      // Has objects that are never collected, such as string literals.
  std::vector<Span> finalizer_queues;  // Of references to the dead objects whose finalizers have yet to run.
};

// Null unless the process has loaded .NET.
jit::dotnet::Runtime* dotnet_of(const Subject& subject);

// Unless W^X is off, the runtime keeps its code and its loader heaps in a file in memory, which it can map twice.
inline bool is_runtimes_own_file(const Region& region) { return region.name.starts_with("/memfd:doublemapper"); }

// The runtime's writable segments, and the anonymous memory right after them, where its zeroed globals go on.
SpanSet globals_of_coreclr(const std::vector<Region>& regions);

GcPhase find_gc_phase(Memory& memory, const SpanSet& runtime_globals);
GcHeap find_gc_heap(Memory& memory, const SpanSet& runtime_globals);

}  // namespace tracelens::inspect
