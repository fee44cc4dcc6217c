#include "interpose/hooks/stale_words.h"

namespace tracelens::stale_words {

// NEON's vectors are pairs.
char* clear_lines_quickly(char* start, const char* /*end*/, uintptr_t /*lowest*/) { return start; }

}  // namespace tracelens::stale_words
