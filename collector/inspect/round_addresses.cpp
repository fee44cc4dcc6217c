#include "collector/inspect/round_addresses.h"

#include "collector/inspect/layout.h"
#include "collector/inspect/reachability.h"

namespace tracelens::inspect {
namespace {

// A small number that is stored over the low half of any old pointer leaves an address just past a multiple of 4 GiB.
// One in four blocks of 1 GiB has such addresses, and they lie deeper than common alignments would put a true pointer.
bool may_be_half_overwritten(Span block, uint64_t address) {
  constexpr uint64_t kDeep = 4 << 20;
  return static_cast<uint32_t>(address) < kSmallestPage && address - block.start > kDeep;
}

// Each thread of jemalloc caches the leaves of its map: the round address that one covers, and then the leaf.
bool may_be_key_of_jemalloc(std::span<const uint64_t> words, const Layout& layout) {
  if (words.size() < 2 || words[0] % kRoundBytes != 0) return false;
  const uint64_t leaf = words[1];
  return layout.allocator.contains(leaf) && !layout.blocks.cut_from(SpanSet({{leaf, leaf + 1}})).empty();
}

// A program that aligns a block itself keeps the block's start before the aligned address, or leaves that part unused.
bool is_aligned_by_hand(Span block, uint64_t address, Memory& memory, const Layout& layout) {
  const uint64_t aligned = address / kRoundBytes * kRoundBytes;
  if (aligned < block.start + kWord) return true;
  constexpr size_t kHeaderWords = 4;
  for (const uint64_t word : memory.words(aligned - kHeaderWords * kWord, kHeaderWords)) {
    if (word == block.start || word == aligned - block.start) return true;
  }
  // A write to the allocator's header, or to one of the program's, can bring in a huge page.
  constexpr uint64_t kHugePage = 2 << 20;
  const SpanSet written = layout.pages.anonymous | layout.pages.swapped;
  if (aligned - block.start <= 2 * kHugePage) return false;
  return written.within({block.start + kHugePage, aligned - kHugePage}).empty() &&
         !written.within({aligned, std::max(aligned, block.end - kHugePage)}).empty();
}

}  // namespace

bool is_round_by_chance(Span block, std::span<const uint64_t> words, Memory& memory, const Layout& layout) {
  const uint64_t address = without_tag(words[0]);
  return (may_be_half_overwritten(block, address) || may_be_key_of_jemalloc(words, layout)) &&
         !is_aligned_by_hand(block, address, memory, layout);
}

}  // namespace tracelens::inspect
