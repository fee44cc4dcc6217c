#pragma once

#include "collector/inspect/layout.h"

namespace tracelens::inspect {

struct DeadStacks {
  SpanSet spans;
  std::vector<uint64_t> storage_tables;  // An address in each ended thread's table of thread-local storage.
};

// Stack memory that no thread will read again: below each stack pointer, and what is left of ended threads. Old
// pointers lie there, which would hide leaks. What cannot be shown to be dead is left out.
DeadStacks find_dead_stacks(Memory& memory, const Layout& layout, const std::vector<Thread>& threads,
                            uint64_t fiber_end);

}  // namespace tracelens::inspect
