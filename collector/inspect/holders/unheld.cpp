#include "collector/inspect/holders/unheld.h"

#include "collector/profile/holder_kinds.h"

namespace tracelens::inspect {
namespace {

// Marks all that a block leads to. False if it was marked already.
bool mark_from(const HeapGraph& graph, uint32_t first, std::vector<bool>& is_marked) {
  if (is_marked[first]) return false;
  is_marked[first] = true;
  for (std::vector<uint32_t> to_follow{first}; !to_follow.empty();) {
    const uint32_t block = to_follow.back();
    to_follow.pop_back();
    for (const HeapGraph::Pointer pointer : graph.pointers_of(block)) {
      if (is_marked[pointer.target]) continue;
      is_marked[pointer.target] = true;
      to_follow.push_back(pointer.target);
    }
  }
  return true;
}

}  // namespace

std::vector<Group> group_unheld_blocks(const HeapGraph& graph, const Splitter& splitter, const Origins& origins) {
  namespace kind = profile::holder_kind;
  std::vector<Group> groups{{.kind = kind::kOther, .name = "the kernel, or blocks that are not scanned for leaks"}};
  std::vector<bool> is_marked(graph.size());
  std::vector<bool> is_pointed_to(graph.size());
  for (uint32_t block = 0; block < graph.size(); ++block) {
    is_marked[block] = !graph.is_lost[block];
    if (!splitter.has(Splitter::kWholeHeap, block)) continue;
    if (!graph.is_lost[block]) {
      groups.front().entries.push_back({block, 0, 0});
      continue;
    }
    for (const HeapGraph::Pointer pointer : graph.pointers_of(block)) is_pointed_to[pointer.target] = true;
  }

  std::map<std::pair<bool, Origins::Id>, size_t> places;
  const auto add = [&](uint32_t block, bool is_cycle) {
    const Origins::Id origin = origins.of(block);
    const auto [place, is_new] = places.try_emplace({is_cycle, origin}, groups.size());
    if (is_new)
      groups.push_back({is_cycle ? kind::kCycle : kind::kLost, origins.name(origin), origins.type(origin).name});
    groups[place->second].entries.push_back({block, 0, 0});
  };
  for (uint32_t block = 0; block < graph.size(); ++block) {
    if (!is_pointed_to[block] && mark_from(graph, block, is_marked)) add(block, false);
  }
  // A later pick may lead to an earlier one, but never the other way. A second round in reverse keeps those in cycles.
  std::vector<bool> is_marked_again = is_marked;
  std::vector<uint32_t> picks;
  for (uint32_t block = 0; block < graph.size(); ++block) {
    if (mark_from(graph, block, is_marked)) picks.push_back(block);
  }
  for (auto pick = picks.rbegin(); pick != picks.rend(); ++pick) {
    if (mark_from(graph, *pick, is_marked_again)) add(*pick, true);
  }
  // What a spared block leads to is no part of a lost structure.
  for (size_t at = 1; at < groups.size(); ++at) groups[at].rank = 1;
  return groups;
}

}  // namespace tracelens::inspect
