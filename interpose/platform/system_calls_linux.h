// Raw system calls for the Linux files of this folder, and the constants that some libcs' headers lack.
#pragma once

#include <fcntl.h>
#include <sched.h>

#include <csignal>

#include "interpose/protocol/system_call_linux.h"

namespace tracelens::platform {

using protocol::system_call;

inline constexpr long kCloseRange = 436;
inline constexpr int kGetThreadPointer = 0x1003;  // ARCH_GET_FS
inline constexpr int kWaitForAll = 0x40000000;    // __WALL
inline constexpr size_t kMaskBytes = 8;

inline long open_for_reading(const char* path) { return system_call(SYS_openat, AT_FDCWD, path, O_RDONLY | O_CLOEXEC); }

// A child that sends no SIGCHLD when it ends, and that only a wait with __WALL can see.
// A debugger would take it for a thread, and follow it into the collector.
inline long fork_silently() {
  const long child = system_call(SYS_clone, long{CLONE_UNTRACED}, 0L, 0L, 0L, 0L);
  // qemu-user makes only the usual kind.
  return child < 0 && errno == EINVAL ? system_call(SYS_clone, long{SIGCHLD}, 0L, 0L, 0L, 0L) : child;
}

}  // namespace tracelens::platform
