#include "collector/inspect/inherited_blocks.h"

#include <bit>

namespace tracelens::inspect {
namespace {

using Words = std::span<const uint64_t>;

constexpr uint64_t kWord = sizeof(uint64_t);
constexpr uint64_t kAlignment = 16;

// Calls `visit(number, word)` for the words of an array that are not zero.
template <class Visit>
void for_each_set(Memory& memory, const SpanSet& touched, uint64_t array, uint64_t count, Visit visit) {
  memory.for_each(touched.within({array, array + count * kWord}), [&](uint64_t address, Words words) {
    for (size_t at = 0; at < words.size(); ++at) {
      if (words[at] != 0) visit((address - array) / kWord + at, words[at]);
    }
    return true;
  });
}

// With no sizes yet.
std::vector<LiveBlock> find_starts(Memory& memory, uint64_t live_map, const SpanSet& touched,
                                   const std::vector<LiveBlock>& own) {
  constexpr uint64_t kLeafWords = (uint64_t{1} << wire::kLiveMapLeafBits) / kAlignment / 64;
  std::map<uint64_t, uint64_t> leaves;
  for_each_set(memory, touched, live_map, wire::kLiveMapLeaves,
               [&](uint64_t number, uint64_t leaf) { leaves[number << wire::kLiveMapLeafBits] = leaf; });
  const BlockIndex index(own);
  std::vector<LiveBlock> blocks;
  for (const auto& leaf : leaves) {
    for_each_set(memory, touched, leaf.second, kLeafWords, [&](uint64_t number, uint64_t bits) {
      for (; bits != 0; bits &= bits - 1) {
        const uint64_t start = leaf.first + (number * 64 + std::countr_zero(bits)) * kAlignment;
        if (index.find(start) == BlockIndex::kNone) blocks.push_back({start, 0, books::HeapBooks::kUnrecorded});
      }
    });
  }
  return blocks;
}

void read_sizes(Memory& memory, const SpanSet& touched, std::vector<LiveBlock>& blocks) {
  constexpr uint64_t kFlags = 7;
  constexpr uint64_t kIsMapped = 2;
  constexpr uint64_t kWorthSkipping = 4096;
  SpanSet headers;
  for (const LiveBlock& block : blocks) headers.append({block.start - kWord, block.start}, kWorthSkipping);
  auto block = blocks.begin();
  memory.for_each(headers & touched, [&](uint64_t address, Words words) {
    for (; block != blocks.end() && block->start <= address + words.size_bytes(); ++block) {
      if (block->start <= address) continue;
      const uint64_t header = words[(block->start - address) / kWord - 1];
      const uint64_t overhead = (header & kIsMapped) != 0 ? 2 * kWord : kWord;
      if (header >> 48 == 0) block->size = std::max(header & ~kFlags, overhead) - overhead;
    }
    return true;
  });
}

}  // namespace

void add_inherited_blocks(Memory& memory, uint64_t live_map, const SpanSet& touched, std::vector<LiveBlock>& blocks) {
  std::vector<LiveBlock> inherited = find_starts(memory, live_map, touched, blocks);
  read_sizes(memory, touched, inherited);
  const auto middle = blocks.insert(blocks.end(), inherited.begin(), inherited.end());
  std::ranges::inplace_merge(blocks, middle, {}, &LiveBlock::address);
  // A block may have been freed since its bit was read, and its header be that of a larger free chunk.
  for (size_t at = 0; at + 1 < blocks.size(); ++at) {
    LiveBlock& block = blocks[at];
    if (block.site == books::HeapBooks::kUnrecorded)
      block.size = std::min<uint64_t>(block.size, blocks[at + 1].start - block.start);
  }
}

}  // namespace tracelens::inspect
