#pragma once

#include "collector/inspect/layout.h"

namespace tracelens::inspect {

// Puts the blocks of the program's pools into `layout.blocks`, as chunks.h describes.
void add_pool_blocks(Layout& layout, Memory& memory, const decode::ProcessState& state);

}  // namespace tracelens::inspect
