#pragma once

#include "collector/inspect/block_index.h"
#include "collector/inspect/memory.h"

namespace tracelens::inspect {

// Adds to a forked child's `blocks` those that it has from its parent, as unrecorded ones. The library's `live_map`
// tells where they start, and glibc's header before each its size. `touched` covers the map and the heap.
void add_inherited_blocks(Memory& memory, uint64_t live_map, const SpanSet& touched, std::vector<LiveBlock>& blocks);

}  // namespace tracelens::inspect
