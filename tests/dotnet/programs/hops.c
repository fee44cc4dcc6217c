// A native library that leaves the stack by an indirect jump, as one with a pluggable allocator does.
#include <stdlib.h>

void* (*allocator)(size_t, size_t) = calloc;

void* through_pointer(size_t size) { return allocator(1, size); }
