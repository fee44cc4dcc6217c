// Builds the tree of holders from the top, largest step first.
//
// A step takes as its own the blocks that its pointers lead to, and the rest of their container or list. The pointers
// that leave those are grouped by member, or else by their target's origin, and split what remains among the next
// steps.
#pragma once

#include "collector/inspect/holders/links.h"
#include "collector/inspect/holders/origins.h"

namespace tracelens::inspect {

// Parents come before their children. The entries of `roots` are from `links`.
std::vector<profile::Holder> build_holder_tree(const HeapGraph& graph, std::vector<Group> roots, Links& links,
                                               const Origins& origins);

}  // namespace tracelens::inspect
