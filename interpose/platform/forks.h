// A forked child must stop writing to its parent's rings before its first event, however it was made. Fork handlers
// are not enough: some run before ours, and some ways of forking run none.
#pragma once

#include <cstddef>
#include <cstdint>

namespace tracelens::platform {

enum class ForkDetection : uint8_t {
  // The kernel zeroes the library's state in a child.
  by_kernel,
  // A sandbox allows none of the other ways, so the hooks on forking are all that there is.
  by_hooks,

  // With the rest, each event compares the pid with the one that joined the collector.
  // A child with another pid has its own memory, even after vfork. So it is under qemu-user.
  by_pid,
  // A child with another pid may share our memory, and does if has_memory_mark(). For Linux before 4.14, and gVisor.
  by_pid_and_mark,
  // A child with another pid records nothing until a hook on forking joins it. On macOS, libSystem's own fork handlers
  // allocate while the loader is still locked and the child has no Mach ports, which is no time to join.
  by_pid_then_hook,
};

constexpr bool compares_pids(ForkDetection detection) { return detection >= ForkDetection::by_pid; }

// Chooses the best way that the system offers. `state` is the memory that a child should find zeroed.
ForkDetection detect_forks(void* state, size_t bytes);

// Maps a page that a forked child does not inherit. False if that is not possible.
bool set_memory_mark();
// True also if that cannot be told.
bool has_memory_mark();

}  // namespace tracelens::platform
