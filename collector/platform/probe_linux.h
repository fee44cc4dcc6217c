#pragma once

namespace tracelens::platform {

bool has_seccomp_filter();

// Returns what `probe` does, or false if a seccomp filter that the collector has inherited kills it. Under a filter it
// runs in a child, where it may only make system calls.
bool probe_safely(bool (*probe)());

}  // namespace tracelens::platform
