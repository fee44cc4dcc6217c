#pragma once

#include "collector/inspect/holders/links.h"
#include "collector/inspect/holders/modules.h"

namespace tracelens::inspect {

// The graph's roots by variable, ranked by how likely each is to be what keeps its blocks alive.
std::vector<Group> group_roots(const HeapGraph& graph, Modules& modules, Links& links);

}  // namespace tracelens::inspect
