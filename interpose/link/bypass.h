// While the library waits for `attach`, the program's calls of free go straight to the allocator, and those of malloc
// through one test of whether the wait is over.
//
// Only the slots that a module's calls jump through are changed. A program cannot take an address from those, so no
// copy of the allocator's own can outlast the wait.
#pragma once

namespace tracelens {

// At the start, while there is one thread, and no module that could be unloaded.
void bypass_heap_hooks(void* real_malloc, void* real_free);

// Before the first block is recorded, and before a sandbox could forbid it. False if some free may still be missed.
bool end_bypass();

}  // namespace tracelens
