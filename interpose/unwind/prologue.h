// The unwind table of a function with a frame pointer does not say how large its frame is. Its first instructions do.
#pragma once

#include <cstdint>

namespace tracelens::unwind {

// The constant amount that this code takes from the stack, to within a page. The bytes up to `end`, and 16 more, can be
// read.
uintptr_t bytes_taken_by_prologue(uintptr_t start, uintptr_t end);

}  // namespace tracelens::unwind
