// A block that is handed out again still holds the pointers of its last owner, and until the program overwrites them
// they hide leaks. Nothing tells them from live ones afterwards, so the words of a new block that could be addresses of
// blocks are zeroed. All other bytes stay as they are, and no page is touched that is not resident.
#pragma once

#include "interpose/link/state.h"
#include "interpose/protocol/functions.h"

namespace tracelens {

// Unless allocations are sampled, or the user wants no scan.
void start_clearing_stale_addresses();

// Between two offsets into the block, once it has been recorded.
void clear_stale_addresses(void* block, size_t from, size_t to, Heap heap = Heap::libc);

// Whether an allocator other than glibc's tells the true usable size of a block from this function.
bool knows_slack(protocol::Function function);

// The usable size of a live block. SIZE_MAX if that is unknown, or of no interest.
size_t bytes_kept_by_realloc(void* block);

}  // namespace tracelens
