#include "collector/inspect/inherited_blocks.h"

#include <bit>

#include "collector/inspect/block_index.h"
#include "collector/inspect/slack.h"

namespace tracelens::inspect {
namespace {

using Words = std::span<const uint64_t>;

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

track::FlatArray<uint64_t> find_starts(Memory& memory, uint64_t live_map, const SpanSet& touched,
                                       const BlockList& own) {
  constexpr uint64_t kLeafWords = (uint64_t{1} << protocol::kLiveMapLeafBits) / kAlignment / 64;
  std::map<uint64_t, uint64_t> leaves;
  for_each_set(memory, touched, live_map, protocol::kLiveMapLeaves,
               [&](uint64_t number, uint64_t leaf) { leaves[number << protocol::kLiveMapLeafBits] = leaf; });
  const BlockIndex index(own);
  track::FlatArray<uint64_t> starts;
  for (const auto& leaf : leaves) {
    for_each_set(memory, touched, leaf.second, kLeafWords, [&](uint64_t number, uint64_t bits) {
      for (; bits != 0; bits &= bits - 1) {
        const uint64_t start = leaf.first + (number * 64 + std::countr_zero(bits)) * kAlignment;
        if (index.find(start) == BlockIndex::kNone) starts.add(start);
      }
    });
  }
  return starts;
}

}  // namespace

BlockList with_inherited_blocks(Memory& memory, uint64_t live_map, const SpanSet& touched, const BlockList& own) {
  constexpr uint64_t kWorthSkipping = 4096;
  const track::FlatArray<uint64_t> starts = find_starts(memory, live_map, touched, own);
  BlockList all;
  uint32_t next_own = 0;
  const auto add_own_before = [&](uint64_t address) {
    for (; next_own < own.size() && own.start(next_own) < address; ++next_own)
      all.add(own[next_own], own.is_root(next_own));
  };
  const uint64_t* next = starts.begin();
  const auto add_next = [&](uint64_t size) {
    const uint64_t start = *next++;
    add_own_before(start);
    // A block may have been freed since its bit was read, and its header be that of a larger free chunk.
    const uint64_t limit =
        std::min(next != starts.end() ? *next : UINT64_MAX, next_own < own.size() ? own.start(next_own) : UINT64_MAX);
    all.add({start, std::min(start + size, limit)}, true);
  };

  SpanSet headers;
  for (const uint64_t start : starts) headers.append({start - kWord, start}, kWorthSkipping);
  memory.for_each(headers & touched, [&](uint64_t address, Words words) {
    while (next != starts.end() && *next <= address + words.size_bytes())
      add_next(*next > address ? usable_size_in_glibc_header(*next, words[(*next - address) / kWord - 1]) : 0);
    return true;
  });
  while (next != starts.end()) add_next(0);
  add_own_before(UINT64_MAX);
  return all;
}

}  // namespace tracelens::inspect
