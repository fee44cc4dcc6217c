#pragma once

#include "collector/inspect/block_list.h"
#include "collector/inspect/memory.h"

namespace tracelens::inspect {

// A forked child's `own` blocks, and those that it has from its parent, as unrecorded ones. The library's `live_map`
// tells where they start, and glibc's header before each its size. `touched` covers the map and the heap.
BlockList with_inherited_blocks(Memory& memory, uint64_t live_map, const SpanSet& touched, const BlockList& own);

}  // namespace tracelens::inspect
