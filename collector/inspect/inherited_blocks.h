// What a forked child has of its parent's heap. See protocol/inherited_heap.h.
#pragma once

#include "collector/inspect/block_list.h"
#include "collector/inspect/memory.h"

namespace tracelens::inspect {

// The child's `own` blocks, and as unrecorded ones at least those of its parent's that overlap `wanted`. `touched`
// covers the library's memory and the heap.
BlockList with_inherited_blocks(Memory& memory, const protocol::HeapBoard& board, const SpanSet& touched,
                                const SpanSet& wanted, BlockList own);

SpanSet inherited_allocator_mappings(Memory& memory, const protocol::HeapBoard& board);

}  // namespace tracelens::inspect
