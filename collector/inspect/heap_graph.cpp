#include "collector/inspect/heap_graph.h"

namespace tracelens::inspect {

void HeapGraph::reserve(uint32_t block_count) {
  constexpr uint64_t kUsualPointers = 2;  // In a block.
  pointers.reserve(std::min({kUsualPointers * block_count, room / sizeof(Pointer), uint64_t{INT32_MAX}}));
  first_pointer.reserve(block_count + 1);
  vtable_of.reserve(block_count);
  sizes.reserve(block_count);
  sites.reserve(block_count);
}

void HeapGraph::add_first_words(const BlockList& list, uint64_t address, std::span<const uint64_t> words) {
  const uint64_t end = address + words.size_bytes();
  // Most first words point into the heap, and so into the same gap between constants as the one before.
  Span gap;
  const auto is_constant = [&](uint64_t word) {
    if (gap.contains(word)) return false;
    const auto next = std::ranges::upper_bound(constants, word, {}, &Span::end);
    if (next != constants.end() && next->contains(word)) return true;
    gap = {next == constants.begin() ? 0 : next[-1].end, next == constants.end() ? UINT64_MAX : next->start};
    return false;
  };
  for (uint32_t block = vtable_of.size(); block < list.size() && list.start(block) < end; ++block) {
    const Span span = list[block];
    const bool is_read = span.start >= address && span.start % kWord == 0 && span.bytes() >= kWord;
    const uint64_t word = is_read ? words[(span.start - address) / kWord] : 0;
    if (word == 0 || word % kWord != 0 || !is_constant(word)) {
      vtable_of.add(0);
      continue;
    }
    if (vtables.size() <= UINT16_MAX && vtable_numbers.try_emplace(word, vtables.size()).second)
      vtables.push_back(word);
    const auto known = vtable_numbers.find(word);
    vtable_of.add(known != vtable_numbers.end() ? known->second : 0);
  }
}

void HeapGraph::add_size(uint64_t bytes) {
  if (bytes >= UINT16_MAX) large_sizes[sizes.size()] = bytes;
  sizes.add(std::min<uint64_t>(bytes, UINT16_MAX));
}

void HeapGraph::add_block(uint64_t bytes, uint32_t site) {
  add_size(bytes);
  sites.add(site);
  end_pointers(size());
  if (vtable_of.size() < size()) vtable_of.add(0);
}

}  // namespace tracelens::inspect
