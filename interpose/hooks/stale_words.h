// Zeroing the words of a range that could be addresses: those less than 2^48 above `lowest`.
#pragma once

#include <algorithm>
#include <cstddef>
#include <cstdint>

namespace tracelens::stale_words {

using Word [[gnu::may_alias, gnu::aligned(1)]] = uintptr_t;
using Pair [[gnu::vector_size(16)]] = uint64_t;

inline constexpr size_t kLine = 64;
inline constexpr size_t kMostAtOnce = 5 * sizeof(Pair);

// All ones in each such word. SSE2 compares only halves of words.
[[gnu::always_inline]] inline Pair addresses_in(Pair words, uintptr_t lowest) {
  using Halves [[gnu::vector_size(16)]] = int32_t;
  const Halves is_zero = Halves((words - lowest) >> 48) == 0;
  return Pair(Halves{is_zero[0], is_zero[0], is_zero[2], is_zero[2]});
}

// Copied, as the address need not be aligned.
[[gnu::always_inline]] inline Pair pair_at(const char* address) {
  Pair pair;
  __builtin_memcpy(&pair, address, sizeof pair);
  return pair;
}

// For two words up to kMostAtOnce bytes. Sizes are hard to predict, so this has no branch, and its pairs may overlap.
[[gnu::always_inline]] inline void clear_at_once(char* start, size_t bytes, uintptr_t lowest) {
  constexpr size_t kPairs = kMostAtOnce / sizeof(Pair);
  char* places[kPairs];
  Pair cleared[kPairs];
#pragma GCC unroll 5
  for (size_t number = 0; number < kPairs; ++number) {
    places[number] = start + std::min(number * sizeof(Pair), bytes - sizeof(Pair));
    cleared[number] = pair_at(places[number]) & ~addresses_in(pair_at(places[number]), lowest);
  }
#pragma GCC unroll 5
  for (size_t number = 0; number < kPairs; ++number) __builtin_memcpy(places[number], &cleared[number], sizeof(Pair));
}

// It writes only where it must, as the page may be shared with a parent.
void clear_sparingly(char* start, const char* end, uintptr_t lowest);

// Clears whole lines with the widest vectors that this CPU has, and returns where it stopped. That may be at `start`.
char* clear_lines_quickly(char* start, const char* end, uintptr_t lowest);

// Until this is called, only pairs are used. Returns whether clear_with_masks() may be.
bool find_wide_vectors();
// For 1 to 240 aligned words. It leaves no address in a register or on the stack.
[[gnu::visibility("hidden")]] void clear_with_masks(void* start, size_t words,
                                                    uintptr_t lowest) asm("tracelens_clear_with_masks");

}  // namespace tracelens::stale_words
