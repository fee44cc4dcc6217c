// Notices a CPython interpreter in the process, and gives its stacks their Python frames.
#pragma once

#include "interpose/record/hook_scope.h"

namespace tracelens::python {

// Puts the hooks in Python's allocator. False if that is not one of Python's own, or has them already.
// While the library `waits`, there is only one, which calls stop_waiting() in time.
using HookAllocator = bool (*)(bool waits);
void stop_waiting();

// For RuntimeObserver.
void module_loaded(const platform::Module& module);
uint32_t recall_stack(Lane& lane, const unwind::Cursor& caller);
bool find_stack(Lane& lane, const unwind::Cursor& caller, SentStack& stack);

// When a session begins, once the modules that are loaded have been announced. The interpreter may be running.
void start(HookAllocator hook_allocator);
// After `detach`.
void stop(void (*unhook_allocator)());

}  // namespace tracelens::python
