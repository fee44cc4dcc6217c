#pragma once

#include "collector/inspect/layout.h"

namespace tracelens::inspect {

// The stacks that libc has mapped for threads, by their creators. None where they cannot be recognised.
std::optional<std::vector<profile::ThreadStacks>> find_thread_stacks(Memory& memory, const Layout& layout,
                                                                     const track::HeapTracker& heap);

}  // namespace tracelens::inspect
