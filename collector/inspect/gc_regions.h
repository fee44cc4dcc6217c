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

// `runtime_data` holds the runtime's globals. The list may leave regions out. It is empty for a layout that we do not
// know, and while a collection is moving or sweeping objects.
std::vector<GcRegion> find_gc_regions(Memory& memory, const SpanSet& runtime_data);

}  // namespace tracelens::inspect
