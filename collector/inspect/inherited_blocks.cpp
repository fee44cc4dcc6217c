#include "collector/inspect/inherited_blocks.h"

#include <bit>

#include "collector/inspect/block_index.h"
#include "collector/inspect/slack.h"

namespace tracelens::inspect {
namespace {

using protocol::LiveMapFormat;
using Words = std::span<const uint64_t>;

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

// One word of a live map.
struct LiveWord {
  uint64_t address = 0;
  uint64_t bits = 0;
  uint64_t largest_size = 0;
};

// The blocks that start in `wanted`, and at least the last before each of its spans. Their size is 0 if the map has
// none.
BlockList read_live_map(Memory& memory, uint64_t live_map, LiveMapFormat format, const SpanSet& touched,
                        const SpanSet& wanted, const BlockIndex& known) {
  std::map<uint64_t, uint64_t> leaves;
  for_each_set(memory, touched, live_map, protocol::kLiveMapLeaves,
               [&](uint64_t number, uint64_t leaf) { leaves[number << protocol::kLiveMapLeafBits] = leaf; });
  BlockList blocks;
  const auto add = [&](LiveWord word) {
    for (; word.bits != 0; word.bits &= word.bits - 1) {
      const uint64_t start = word.address + (uint64_t(std::countr_zero(word.bits)) << format.alignment_bits);
      if (known.find(start) == BlockIndex::kNone) blocks.add({start, start + word.largest_size}, true);
    }
  };
  auto next_wanted = wanted.begin();
  LiveWord skipped;
  for (const auto& leaf : leaves) {
    for_each_set(memory, touched, leaf.second, format.words_in_leaf(), [&](uint64_t number, uint64_t value) {
      LiveWord word{leaf.first + number * format.bytes_per_word(), value};
      if (format.has_sizes()) word = {word.address, uint32_t(value), (value >> 32) * protocol::kLiveMapSizeUnit};
      if (word.bits == 0) return;
      const uint64_t end = word.address + format.bytes_per_word();
      if (next_wanted == wanted.end() || end <= next_wanted->start) {
        if (next_wanted != wanted.end()) skipped = word;
        return;
      }
      add(std::exchange(skipped, {}));
      add(word);
      while (next_wanted != wanted.end() && next_wanted->end <= end) ++next_wanted;
    });
  }
  add(skipped);
  return blocks;
}

BlockList with_sizes_from_glibc_headers(Memory& memory, const SpanSet& touched, const BlockList& starts) {
  constexpr uint64_t kWorthSkipping = 4096;
  BlockList blocks;
  const auto add_next = [&](uint64_t size) {
    const uint64_t start = starts.start(blocks.size());
    blocks.add({start, start + size}, true);
  };
  SpanSet headers;
  for (uint32_t number = 0; number < starts.size(); ++number) {
    headers.append({starts.start(number) - kWord, starts.start(number)}, kWorthSkipping);
  }
  memory.for_each(headers & touched, [&](uint64_t address, Words words) {
    while (blocks.size() < starts.size() && starts.start(blocks.size()) <= address + words.size_bytes()) {
      const uint64_t start = starts.start(blocks.size());
      add_next(start > address ? usable_size_in_glibc_header(start, words[(start - address) / kWord - 1]) : 0);
    }
    return true;
  });
  while (blocks.size() < starts.size()) add_next(0);
  return blocks;
}

// An inherited block's size is only a bound, so it is cut where the next block starts.
BlockList merge(const BlockList& known, const BlockList& inherited) {
  BlockList all;
  uint32_t next = 0;
  const auto add_known_before = [&](uint64_t address) {
    for (; next < known.size() && known.start(next) < address; ++next) all.add(known[next], known.is_root(next));
  };
  for (uint32_t number = 0; number < inherited.size(); ++number) {
    Span block = inherited[number];
    add_known_before(block.start);
    if (number + 1 < inherited.size()) block.end = std::min(block.end, inherited.start(number + 1));
    if (next < known.size()) block.end = std::min(block.end, known.start(next));
    all.add(block, true);
  }
  add_known_before(UINT64_MAX);
  return all;
}

}  // namespace

BlockList with_inherited_blocks(Memory& memory, const protocol::HeapBoard& board, const SpanSet& touched,
                                const SpanSet& wanted, BlockList own) {
  const std::pair<uint64_t, LiveMapFormat> maps[] = {{board.glibc_live_map, protocol::kGlibcLiveMap},
                                                     {board.foreign_live_map, protocol::kSizedLiveMap},
                                                     {board.other_live_map, protocol::kSizedLiveMap}};
  BlockList all = std::move(own);
  for (const auto& [address, format] : maps) {
    if (address == 0) continue;
    BlockList inherited = read_live_map(memory, address, format, touched, wanted, BlockIndex(all));
    if (!format.has_sizes()) inherited = with_sizes_from_glibc_headers(memory, touched, inherited);
    all = merge(all, inherited);
  }
  return all;
}

SpanSet inherited_allocator_mappings(Memory& memory, const protocol::HeapBoard& board) {
  const std::vector<uint64_t> words = memory.words(board.allocator_mappings, 2 * protocol::kAllocatorMappings);
  std::vector<Span> spans;
  for (size_t at = 0; at < words.size(); at += 2) spans.push_back({words[at], words[at] + words[at + 1]});
  return SpanSet(std::move(spans));
}

}  // namespace tracelens::inspect
