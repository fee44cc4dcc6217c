// Tells the objects on a stopped .NET process's GC heap from the remains of collected ones.
//
// The GC clears memory only when it hands it out again, so the fields of a collected object stay where they were, as
// does the old copy of an object that was moved. Memory counts as dead only where the GC's own records say so.
#pragma once

#include "collector/inspect/gc_regions.h"

namespace tracelens::inspect {

struct DeadGcMemory {
  SpanSet certain;
  SpanSet doubtful;  // Gaps, unless a thread has just been given their start for new objects.
};

// `words_in_use` are the registers of the threads that may be clearing space.
DeadGcMemory find_dead_gc_memory(Memory& memory, const std::vector<GcRegion>& regions,
                                 std::vector<uint64_t> words_in_use);

// Those of the sorted `values` that lie in `spans` at an address which is no multiple of 8.
std::vector<uint64_t> find_unaligned_words(Memory& memory, const SpanSet& spans, const std::vector<uint64_t>& values);

}  // namespace tracelens::inspect
