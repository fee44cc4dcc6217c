// Python keeps freed floats, tuples, lists and the like for reuse, and no allocator sees that. Left alone, such an
// object would count for the line that first had its memory, which is often the line of a temporary.
#pragma once

#include "interpose/link/state.h"

namespace tracelens {

// Inverted, so that the leak scan ignores it.
struct FreshPythonBlock {
  uintptr_t inverted;
};

// Python's allocator has just returned this block, so the object that is made in it is no reused one.
[[gnu::always_inline]] inline void note_fresh_python_block(uintptr_t block) {
  platform::thread_storage<FreshPythonBlock>().inverted = ~block;
}

// From 3.13, Python can report each new object. Older versions are patched to do so. To be called again and again while
// the interpreter starts.
void watch_reuse_of_python_objects();

}  // namespace tracelens
