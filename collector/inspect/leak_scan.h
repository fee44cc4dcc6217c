#pragma once

#include "collector/inspect/heap_graph.h"
#include "collector/inspect/layout.h"

namespace tracelens::inspect {

// The blocks that nothing outside the heap leads to, by site. `threads` are all the process has, and stand still.
// Whatever is in doubt counts as a root, so a leak may be missed but is not made up.
// Throws std::length_error if it would have to keep more than `most_pointers`. `log` may be null.
Leaks find_leaks(const Subject& subject, Memory& memory, const Layout& layout, const std::vector<Thread>& threads,
                 uint64_t most_pointers, HeapGraph* log);

}  // namespace tracelens::inspect
