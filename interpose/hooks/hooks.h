// What the hooks need done when the library starts.
#pragma once

namespace tracelens {

void watch_forks();
void watch_exit();
// After joining.
void watch_crashes();
// Before a seccomp filter that might forbid what the handler does.
void unwatch_crashes();

// Catches allocations that never pass the preloaded symbols: from RTLD_DEEPBIND plug-ins, and through an allocator's
// own entry points.
void hook_direct_bindings();

}  // namespace tracelens
