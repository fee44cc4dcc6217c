// The fast structures of the scan, each against the plainest way to get the same answer.
#include "collector/inspect/reachability.h"

#include <gtest/gtest.h>

#include <bitset>
#include <map>
#include <random>
#include <set>

#include "collector/inspect/lost_blocks.h"
#include "collector/track/heap_tracker.h"

namespace tracelens::inspect {
namespace {

using Random = std::mt19937_64;
using Bits = std::bitset<128>;

Bits bits_of(const SpanSet& set) {
  Bits bits;
  for (const Span span : set) {
    EXPECT_TRUE(span.start < span.end && (span.start == 0 || !bits[span.start - 1])) << "empty or touching";
    for (uint64_t at = span.start; at < span.end; ++at) bits.set(at);
  }
  return bits;
}

std::pair<SpanSet, Bits> random_set(Random& random) {
  std::vector<Span> spans(random() % 8);
  Bits bits;
  for (Span& span : spans) {
    span.start = random() % 100, span.end = span.start + random() % 20;
    for (uint64_t at = span.start; at < span.end; ++at) bits.set(at);
  }
  return {SpanSet(spans), bits};
}

TEST(SpanSet, AgreesWithBits) {
  Random random(1);
  for (int round = 0; round < 2000; ++round) {
    const auto [left, left_bits] = random_set(random);
    const auto [right, right_bits] = random_set(random);
    ASSERT_EQ(bits_of(left | right), left_bits | right_bits);
    ASSERT_EQ(bits_of(left & right), left_bits & right_bits);
    ASSERT_EQ(bits_of(left - right), left_bits & ~right_bits);
    ASSERT_EQ(bits_of(left.within({30, 60})), left_bits & Bits((1 << 30) - 1) << 30);
    ASSERT_EQ(left.bytes(), left_bits.count());
    for (size_t at = 0; at < left_bits.size(); ++at) ASSERT_EQ(left.contains(at), left_bits[at]);
  }
}

std::vector<Span> random_blocks(Random& random) {
  std::vector<Span> blocks(1 + random() % 60);
  uint64_t next = 0x10000;
  for (Span& block : blocks) {
    block = {next, next + random() % (random() % 10 == 0 ? 2000 : 50)};
    next += (block.bytes() + 8) / 8 * 8 + (random() % 10 == 0 ? uint64_t{8} << random() % 30 : 0);
  }
  return blocks;
}

BlockList list_of(const std::vector<Span>& blocks) {
  BlockList list;
  for (const Span block : blocks) list.add(block);
  return list;
}

uint32_t find_plainly(const std::vector<Span>& blocks, uint64_t address) {
  for (uint32_t at = 0; at < blocks.size(); ++at) {
    if (address == blocks[at].start || blocks[at].contains(address)) return at;
  }
  return BlockIndex::kNone;
}

TEST(BlockIndex, FindsWhatALinearSearchFinds) {
  Random random(2);
  for (int round = 0; round < 300; ++round) {
    const std::vector<Span> blocks = random_blocks(random);
    const BlockList list = list_of(blocks);
    const BlockIndex index(list);
    for (const Span block : blocks) {
      for (const uint64_t address :
           {block.start - 1, block.start, block.end - 1, block.end, block.start + random() % 9999}) {
        ASSERT_EQ(index.find(address), find_plainly(blocks, address));
      }
    }
  }
}

TEST(BlockList, ListsATableInOrder) {
  Random random(3);
  for (const uint64_t range : {10'000, 1'000'000, 1'000'000'000}) {
    track::BlockTable table;
    std::map<uint64_t, track::Block> blocks;
    while (blocks.size() < 5000) {
      const uint64_t start = 16 + random() % range;
      const uint32_t site = random() % 4 == 0 ? track::HeapTracker::kUnrecorded : 0;
      table.put(start, blocks[start] = {random() % (uint64_t{1} << random() % 40), site});
    }
    const BlockList list(table);
    ASSERT_EQ(list.size(), blocks.size());
    ASSERT_EQ(table.count(), blocks.size());
    for (uint32_t number = 0; const auto& [start, block] : blocks) {
      ASSERT_EQ(list[number].start, start);
      ASSERT_EQ(list[number].bytes(), block.size);
      ASSERT_EQ(list.is_root(number++), block.site != 0);
      ASSERT_EQ(table.find(start).value_or(track::Block{UINT64_MAX}).size, block.size);
      ASSERT_EQ(table.find(start + 1).has_value(), blocks.contains(start + 1));
    }
  }
}

TEST(BlockList, CutsOutWhatItCovers) {
  Random random(5);
  for (int round = 0; round < 2000; ++round) {
    BlockList list;
    for (uint64_t start = 10, end = 0; (start += random() % 12) < 100; start = end)
      list.add({start, end = start + 1 + random() % 9});
    const SpanSet spans = random_set(random).first;
    const uint64_t bridge = random() % 8;
    ASSERT_EQ(bits_of(list.cut_from(spans, bridge)), bits_of(spans - list.cover(bridge)));
  }
}

using Words = std::map<uint64_t, uint64_t>;

void reach_plainly(const std::vector<Span>& blocks, const Words& memory, uint64_t word, std::set<uint32_t>& reached) {
  const uint32_t block = find_plainly(blocks, word);
  if (block == BlockIndex::kNone || !reached.insert(block).second) return;
  for (uint64_t at = blocks[block].start; at + 8 <= blocks[block].end; at += 8)
    reach_plainly(blocks, memory, memory.at(at), reached);
}

TEST(Reachability, AgreesWithRecursion) {
  Random random(4);
  for (int round = 0; round < 1000; ++round) {
    const std::vector<Span> blocks = random_blocks(random);
    const auto pointer = [&] { return blocks[random() % blocks.size()].start + random() % 20; };
    // The word after each block holds a pointer too, which must not count.
    Words memory;
    for (const Span block : blocks) {
      for (uint64_t at = block.start; at <= block.end; at += 8)
        memory[at] = random() % (1 + block.bytes() / 10) == 0 ? pointer() : 0;
    }
    const uint64_t roots[] = {pointer(), pointer()};

    const BlockList list = list_of(blocks);
    Reachability graph(list, {});
    graph.add_roots({roots, 1});
    for (auto word = memory.begin(); word != memory.end();) {
      const uint64_t start = word->first;
      std::vector<uint64_t> piece;
      for (size_t most = 1 + random() % 200;
           most > 0 && word != memory.end() && word->first == start + 8 * piece.size(); --most) {
        piece.push_back(word++->second);
      }
      graph.add_heap(start, piece);
    }
    graph.add_roots({roots + 1, 1});

    std::set<uint32_t> reached;
    for (const uint64_t root : roots) reach_plainly(blocks, memory, root, reached);
    for (uint32_t block = 0; block < blocks.size(); ++block)
      ASSERT_EQ(graph.is_reached(block), reached.contains(block));
    ASSERT_EQ(graph.has_reached_all(), reached.size() == blocks.size());
  }
}

// With a site for each block, the rows tell the verdict on each.
TEST(LostBlocks, AgreeWithTheClosureOfTheGraph) {
  constexpr uint64_t kBase = 0x10000;
  Random random(6);
  for (int round = 0; round < 1000; ++round) {
    const uint32_t count = 1 + random() % 12;
    BlockList list;
    std::vector<uint64_t> words(size_t{2} * count);
    std::vector<std::set<uint32_t>> holders(count);
    for (uint32_t source = 0; source < count; ++source) {
      list.add({kBase + source * uint64_t{16}, kBase + (source + 1) * uint64_t{16}});
      for (const uint32_t slot : {2 * source, 2 * source + 1}) {
        const uint32_t target = random() % (2 * count);
        if (target < count) words[slot] = kBase + target * uint64_t{16};
        if (target < count && target != source) holders[target].insert(source);
      }
    }
    std::vector<std::set<uint32_t>> ancestors = holders;
    for (uint32_t via = 0; via < count; ++via) {
      for (std::set<uint32_t>& each : ancestors) {
        if (each.contains(via)) each.merge(std::set(ancestors[via]));
      }
    }

    Reachability graph(list, {});
    graph.add_heap(kBase, words);
    LostBlocks lost(graph, list);
    for (uint32_t block = 0; block < count; ++block) lost.add(block, block);
    const Leaks leaks = lost.describe([] {});
    ASSERT_EQ(leaks.by_site.size(), count);
    const auto holders_in = [](const std::vector<profile::HeldLeak>& rows) {
      std::map<uint32_t, std::set<uint32_t>> by_block;
      for (const profile::HeldLeak& row : rows) by_block[row.site] = {row.holders.begin(), row.holders.end()};
      return by_block;
    };
    auto held = holders_in(leaks.held);
    auto leaders = holders_in(leaks.cycles);
    for (uint32_t block = 0; block < count; ++block) {
      const std::set<uint32_t>& above = ancestors[block];
      const bool is_in_top_cycle = !above.empty() && std::ranges::all_of(above, [&](uint32_t other) {
        return ancestors[other].contains(block);
      });
      if (is_in_top_cycle) {
        ASSERT_EQ(std::ranges::count_if(above, [&](uint32_t other) { return leaders.contains(other); }), 1);
      }
      if (leaders.contains(block)) {
        ASSERT_TRUE(is_in_top_cycle && !held.contains(block));
        ASSERT_EQ(leaders[block], above);
      } else {
        ASSERT_EQ(held[block], holders[block]);
      }
    }
  }
}

}  // namespace
}  // namespace tracelens::inspect
