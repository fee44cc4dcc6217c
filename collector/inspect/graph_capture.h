#pragma once

#include "collector/inspect/heap_graph.h"
#include "collector/inspect/layout.h"

namespace tracelens::inspect {

// A graph with the threads' stacks, for find_leaks() to fill. It may take `room` bytes.
std::shared_ptr<HeapGraph> begin_graph(Memory& memory, const Layout& layout, const std::vector<Thread>& threads,
                                       uint64_t room);

}  // namespace tracelens::inspect
