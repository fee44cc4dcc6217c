#include "interpose/platform/forks.h"

namespace tracelens::platform {

// getpid makes no system call here: libSystem keeps the pid, and forgets it in a child before any handler runs.
ForkDetection detect_forks(void* /*state*/, size_t /*bytes*/) { return ForkDetection::by_pid_then_hook; }

// No child shares its parent's memory.
bool set_memory_mark() { return false; }
bool has_memory_mark() { return false; }

}  // namespace tracelens::platform
