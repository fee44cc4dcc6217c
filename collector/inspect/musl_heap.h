// musl maps its heap by raw system calls, and keeps blocks of its own there that no hook sees. Only its records tell
// which parts are free.
#pragma once

#include "collector/inspect/block_list.h"
#include "collector/inspect/memory.h"

namespace tracelens::inspect {

// The slots of musl's allocator (1.2.1 and later) that are free, or that hold one of `blocks`. Empty under any other.
SpanSet known_musl_slots(Memory& memory, const std::vector<Region>& regions, const BlockList& blocks);

}  // namespace tracelens::inspect
