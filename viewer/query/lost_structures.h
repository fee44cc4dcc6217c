// What goes with a direct leak: the lost blocks that only it holds, and the cycle that it stands for.
#pragma once

#include <map>

#include "viewer/query/query.h"

namespace tracelens::viewer {

struct LostStructure {
  uint64_t held_blocks = 0;  // Of other sites, and held by no other direct leak.
  uint64_t held_bytes = 0;
  uint64_t cycles = 0;  // Among its own direct blocks, those that stand for a cycle.
};

// Adds those of one process, by `identity` of a row of its heap sites. Rows with one identity are one leak.
void add_lost_structures(const Process& process, const std::function<uint64_t(uint32_t site)>& identity,
                         std::map<uint64_t, LostStructure>& found);

// By the identity of each site with direct leaks, or of each group.
std::map<uint64_t, LostStructure> lost_structures(const Query& query, Query::Processes processes, bool of_groups);

}  // namespace tracelens::viewer
