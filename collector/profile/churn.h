// What becomes of the blocks of a heap site: their sizes, how long they live, and how realloc grows them.
#pragma once

#include <cstdint>

namespace tracelens::profile {

enum class SpreadOf : uint8_t {
  size,      // In bytes, of every block.
  lifetime,  // In nanoseconds, of the blocks that were freed. A realloc ends a block's life.
  lifespan,  // Of the same blocks, as the number of allocations that the process made meanwhile.
  age,       // In nanoseconds, of the blocks that are still live.
};

// One bar of a site's histogram, estimated from a sample of its blocks. A site may have no sample, and then no rows.
// Rows with the same `of` and `bin` can be added up, whatever their sites.
struct Spread {
  uint32_t site = 0;  // Index into Process::heap_sites.
  SpreadOf of{};
  uint32_t bin = 0;      // Rises with the values.
  uint64_t lowest = 0;   // For sizes and lifespans, the extremes that were seen. For times, the bounds of the bin,
  uint64_t highest = 0;  // with 0 for no upper bound.
  uint64_t samples = 0;
  uint64_t blocks = 0;  // That the samples stand for,
  uint64_t bytes = 0;   // and their sizes.
};

// The calls of realloc at one site that were given a live block. These are exact, and absent from a sampled profile.
struct Resizes {
  uint32_t site = 0;  // Index into Process::heap_sites.
  uint64_t count = 0;
  uint64_t chains = 0;            // The calls whose block had never been resized.
  uint64_t grown = 0;             // The calls that made their block larger,
  uint64_t grown_from_bytes = 0;  // the sum of its sizes before,
  uint64_t added_bytes = 0;       // and of what they added.
  uint64_t moved_bytes = 0;       // The contents of the blocks that got another address.
  uint64_t largest_bytes = 0;

  Resizes& operator+=(const Resizes& other) {
    count += other.count;
    chains += other.chains;
    grown += other.grown;
    grown_from_bytes += other.grown_from_bytes;
    added_bytes += other.added_bytes;
    moved_bytes += other.moved_bytes;
    largest_bytes = largest_bytes > other.largest_bytes ? largest_bytes : other.largest_bytes;
    return *this;
  }
};

}  // namespace tracelens::profile
