// A block that is handed out again still holds the pointers of its last owner, and until the program overwrites them
// they hide leaks. Nothing tells them from live ones afterwards, so the words of a new block that could be addresses of
// blocks are zeroed. All other bytes stay as they are, and no page is touched that is not resident.
#pragma once

#include <cstddef>

namespace tracelens {

[[gnu::visibility("hidden")]] inline bool stale_addresses_are_cleared = false;

// Unless no scan can follow.
void start_clearing_stale_addresses();

void clear_range_of_stale_addresses(void* block, size_t from, size_t to);

// Between two offsets into the block.
[[gnu::always_inline]] inline void clear_stale_addresses(void* block, size_t from, size_t to) {
  if (stale_addresses_are_cleared) clear_range_of_stale_addresses(block, from, to);
}

// The usable size of a live block. SIZE_MAX if that is unknown, or of no interest.
size_t bytes_kept_by_realloc(void* block);

}  // namespace tracelens
