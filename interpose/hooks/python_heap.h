#pragma once

namespace tracelens {

// A python::HookAllocator.
bool hook_python_allocator();

}  // namespace tracelens
