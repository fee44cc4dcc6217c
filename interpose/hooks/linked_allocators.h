// Hooks the allocators that are linked into modules, which preloading cannot reach. See protocol/patch.h.
#pragma once

#include "interpose/link/state.h"
#include "interpose/protocol/records.h"

namespace tracelens {

// At the program's start, once its modules are announced. From then on, each module is patched as it is loaded.
void patch_linked_allocators();

// While the library starts, it can make libc call an allocator that the program exports, which then maps its first
// memory. That is kept until it can be told to the collector.
inline constinit bool keeps_early_mappings = false;
void keep_early_mapping(const protocol::CallRecord& call, uintptr_t caller);

// The hook of a PatchSite, by the number of its entry.
const void* linked_entry_hook(size_t number);

}  // namespace tracelens
