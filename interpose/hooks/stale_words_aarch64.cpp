#include "interpose/hooks/stale_words.h"

namespace tracelens::stale_words {

// NEON's vectors are pairs.
char* clear_lines_quickly(char* start, const char* /*end*/, uintptr_t /*lowest*/) { return start; }
bool find_wide_vectors() { return false; }
void clear_with_masks(void* /*start*/, size_t /*words*/, uintptr_t /*lowest*/) {}

}  // namespace tracelens::stale_words
