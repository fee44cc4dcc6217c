// The bytes between the size that was asked for and the size that malloc_usable_size offers.
#pragma once

#include "collector/inspect/block_list.h"

namespace tracelens::inspect {

// Slack is read only in a program that asks for it. In any other it holds nothing but stale pointers.
enum class Slack : uint8_t { unused, glibc, size_classes, mixed };

// From the word before a block. 0 if that is no header.
inline uint64_t usable_size_in_glibc_header(uint64_t start, uint64_t header) {
  constexpr uint64_t kFlags = 7;
  constexpr uint64_t kIsMapped = 2;
  const uint64_t chunk_bytes = header & ~kFlags;
  if (header >> 48 != 0 || chunk_bytes < 4 * kWord) return 0;
  if ((header & kIsMapped) == 0) return chunk_bytes - kWord;
  // Releases differ in how much of a mapping's end they count.
  return ((start - 2 * kWord + chunk_bytes + kSmallestPage - 1) & -kSmallestPage) - start;
}

// How far a block's slack can reach.
uint64_t greatest_end(const BlockList& blocks, uint32_t number, Slack slack);

// BlockList::cover(), with each block's slack and header.
SpanSet cover_with_slack(const BlockList& blocks, Slack slack, uint64_t bridge);

}  // namespace tracelens::inspect
