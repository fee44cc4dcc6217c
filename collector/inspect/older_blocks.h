// The blocks from before an `attach`, which no hook has seen. glibc's headers tell where they are.
//
// The scan would be sound without them, as memory that is not understood is a root. But free space is full of old
// pointers, which hide leaks, and the way from a variable to a new block often leads through an old one.
#pragma once

#include "collector/inspect/layout.h"

namespace tracelens::inspect {

struct OlderBlocks {
  BlockList blocks;         // The layout's own, and the older ones as roots.
  SpanSet understood;       // Holds nothing but those, free space and glibc's records.
  bool is_complete = true;  // Every heap could be walked from end to end.
};

// Gives up on a heap rather than list more than `most_blocks`.
OlderBlocks find_older_glibc_blocks(Memory& memory, const Layout& layout, uint64_t most_blocks);

}  // namespace tracelens::inspect
