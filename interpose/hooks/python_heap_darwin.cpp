#include "interpose/hooks/python_heap.h"

namespace tracelens {

// No interpreter is found here, as symbols are not looked up by module.
bool hook_python_allocator(bool /*waits*/) { return false; }
void unhook_python_allocator() {}

}  // namespace tracelens
