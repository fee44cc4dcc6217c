#pragma once

namespace tracelens {

// A python::HookAllocator.
bool hook_python_allocator(bool waits);
// Leaves the hooks that the program has wrapped in turn, as tracemalloc does.
void unhook_python_allocator();

}  // namespace tracelens
