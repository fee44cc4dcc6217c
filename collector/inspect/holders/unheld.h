#pragma once

#include "collector/inspect/holders/origins.h"
#include "collector/inspect/holders/splitter.h"

namespace tracelens::inspect {

// Groups that lead to every block which is still in Splitter::kWholeHeap, once the roots have taken theirs: the lost
// structures and cycles by the origin of their first block, and what the scan spared for reasons other than a pointer.
std::vector<Group> group_unheld_blocks(const HeapGraph& graph, const Splitter& splitter, const Origins& origins);

}  // namespace tracelens::inspect
