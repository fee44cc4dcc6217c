#include "interpose/hooks/stale_words.h"

namespace tracelens::stale_words {

void clear_sparingly(char* start, const char* end, uintptr_t lowest) {
  for (start = clear_lines_quickly(start, end, lowest); start + kLine <= end; start += kLine) {
    const auto found_at = [&](size_t offset) { return addresses_in(pair_at(start + offset), lowest); };
    const Pair found = found_at(0) | found_at(16) | found_at(32) | found_at(48);
    if ((found[0] | found[1]) != 0) clear_at_once(start, kLine, lowest);
  }
  for (auto* word = reinterpret_cast<Word*>(start); reinterpret_cast<char*>(word + 1) <= end; ++word) {
    if ((*word - lowest) >> 48 == 0) *word = 0;
  }
}

}  // namespace tracelens::stale_words
