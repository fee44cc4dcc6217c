#pragma once

#include "collector/inspect/layout.h"
#include "interpose/protocol/stop.h"

namespace tracelens::inspect {

// Stack memory that no thread will read again: below each stack pointer, and in the stacks that glibc keeps of ended
// threads. Old pointers lie there, which would hide leaks. What cannot be shown to be dead is left out.
SpanSet find_dead_stacks(Memory& memory, const Layout& layout, const std::vector<protocol::StoppedThread>& threads,
                         uint64_t fiber_end);

}  // namespace tracelens::inspect
