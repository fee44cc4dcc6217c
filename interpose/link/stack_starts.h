// Tells the collector where whole stacks end, so that it can mark the others as cut.
#pragma once

#include <cstdint>

namespace tracelens {

// These two are for unwind::CodeLookup.
void note_stack_start(uintptr_t return_address);
void note_null_return(uintptr_t return_address);

}  // namespace tracelens
