// The sizes of holders in random graphs, against a twin that searches from each root on its own.
#include <gtest/gtest.h>

#include <random>
#include <set>

#include "collector/inspect/holders/holder_tree.h"
#include "collector/profile/holder_kinds.h"

namespace tracelens::inspect {
namespace {

using BlockSet = std::set<uint32_t>;

struct RandomHeap {
  explicit RandomHeap(uint32_t seed) {
    std::mt19937 random(seed);
    const uint32_t blocks = 1 + random() % 60;
    const uint32_t most_pointers = 1 + seed % 4;
    for (uint32_t block = 0; block < blocks; ++block) {
      for (uint32_t word = random() % (most_pointers + 1); word > 0; --word)
        graph.add_pointer(block, word, random() % blocks, random() % 4 == 0 ? 8 : 0);
    }
    constexpr uint32_t kSites = 5;
    for (uint32_t block = 0; block < blocks; ++block) graph.add_block(1 + random() % 1000, random() % kSites);
    for (uint32_t root = random() % 10; root > 0; --root) {
      roots.push_back({profile::holder_kind::kGlobal, std::to_string(root), "", random() % 2, true});
      for (uint32_t word = random() % 3; word > 0; --word)
        roots.back().entries.push_back(links.entry(random() % blocks, random() % 4 == 0 ? 8 : 0, nullptr));
    }
    profile.processes.emplace_back();
    for (uint32_t site = 0; site < kSites; ++site) {
      profile.frames.push_back({.line = site + 1});
      profile.nodes.push_back({.frame = profile::FrameId{site + 1}});
      profile.processes[0].heap_sites.push_back({.key = {.stack = profile::StackId{site + 1}}, .unfreed_blocks = 1});
    }
  }

  HeapGraph graph;
  Links links;
  std::vector<Group> roots;
  profile::Profile profile;
};

// What one root reaches, by way of the blocks that it `owns`, of those that are not `taken`.
BlockSet search_slowly(const HeapGraph& graph, const Group& root, const BlockSet& owns, const BlockSet& taken,
                       bool with_interior) {
  BlockSet found;
  const auto offer = [&](uint32_t block, bool is_interior) {
    if ((with_interior || !is_interior) && !taken.contains(block)) found.insert(block);
  };
  for (const Entry entry : root.entries) offer(entry.block, entry.is_interior != 0);
  for (uint32_t round = 0; round < graph.size(); ++round) {
    for (uint32_t block = 0; block < graph.size(); ++block) {
      if (!owns.contains(block) && !found.contains(block)) continue;
      for (const HeapGraph::Pointer pointer : graph.pointers_of(block)) offer(pointer.target, pointer.offset != 0);
    }
  }
  return found;
}

// The names of the roots that hold each block.
std::vector<std::set<std::string>> hold_slowly(const RandomHeap& heap) {
  std::vector<std::set<std::string>> holders(heap.graph.size());
  std::map<std::string, BlockSet> owned;
  BlockSet taken;
  for (const uint64_t rank : {0, 1}) {
    for (const bool with_interior : {false, true}) {
      const BlockSet taken_before = taken;
      for (const Group& root : heap.roots) {
        if (root.rank != rank) continue;
        for (const uint32_t block : search_slowly(heap.graph, root, owned[root.name], taken_before, with_interior)) {
          holders[block].insert(root.name);
          owned[root.name].insert(block);
          taken.insert(block);
        }
      }
    }
  }
  return holders;
}

// The bytes of the blocks that all the roots reach whose digits are in `name`.
uint64_t bytes_in_reach_of_all(const RandomHeap& heap, const std::string& name) {
  std::vector<bool> is_missed(heap.graph.size());
  for (const Group& root : heap.roots) {
    if (name.find(root.name) == std::string::npos) continue;
    const BlockSet reached = search_slowly(heap.graph, root, {}, {}, true);
    for (uint32_t block = 0; block < heap.graph.size(); ++block) {
      if (!reached.contains(block)) is_missed[block] = true;
    }
  }
  uint64_t bytes = 0;
  for (uint32_t block = 0; block < heap.graph.size(); ++block)
    bytes += is_missed[block] ? 0 : heap.graph.bytes_of(block);
  return bytes;
}

TEST(Holders, RetainedSizesMatchTheSlowTwin) {
  std::set<std::string> kinds_seen;
  for (uint32_t seed = 0; seed < 1500; ++seed) {
    SCOPED_TRACE(seed);
    RandomHeap heap(seed);
    std::map<std::string, uint64_t> expected;
    for (uint32_t block = 0; const std::set<std::string>& names : hold_slowly(heap)) {
      const std::string name = names.empty() ? "lost" : names.size() == 1 ? *names.begin() : "shared";
      expected[name] += heap.graph.bytes_of(block++);
      heap.graph.is_lost.push_back(names.empty());
    }

    const Origins origins(heap.graph, heap.profile, {{}});
    const std::vector<profile::Holder> rows = build_holder_tree(heap.graph, heap.roots, heap.links, origins);
    std::map<std::string, uint64_t> found;
    std::vector<uint64_t> of_children(rows.size());
    for (const profile::Holder& row : rows) {
      kinds_seen.insert(row.kind);
      if (row.parent) {
        of_children[*row.parent] += row.bytes;
      } else if (row.kind == profile::holder_kind::kGlobal) {
        found[row.name] += row.bytes;
      } else {
        // Lost structures can share blocks too. They are named by their sites, and the roots by digits.
        const bool is_held = row.kind == profile::holder_kind::kShared && row.name.find(':') == std::string::npos;
        found[is_held ? "shared" : "lost"] += row.bytes;
        ASSERT_LE(is_held ? row.bytes : 0, bytes_in_reach_of_all(heap, is_held ? row.name : "")) << row.name;
      }
    }
    ASSERT_EQ(found, expected);
    for (size_t row = 0; row < rows.size(); ++row) {
      // A step has the line of its own blocks, if it has any.
      ASSERT_LE(of_children[row], rows[row].bytes);
      ASSERT_EQ(of_children[row] < rows[row].bytes, rows[row].frame != profile::FrameId::none);
    }
  }
  EXPECT_EQ(kinds_seen, (std::set<std::string>{"cycle", "global", "lost", "shared", "site"}));
}

}  // namespace
}  // namespace tracelens::inspect
