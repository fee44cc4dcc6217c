#pragma once

#if defined(__linux__)
#include <fcntl.h>

#include <array>

#include "interpose/protocol/system_call_linux.h"
#endif

namespace tracelens::protocol {

inline constexpr char kOtherPidNamespaceCause[] =
    "children would start in another pid namespace, where ours could take the place of the program's as pid 1. Give "
    "`unshare` the option --fork.";

// As after `unshare --pid`. Such a namespace takes no more processes once its first has ended.
inline bool forks_into_other_pid_namespace() {
#if defined(__linux__)
  // Only by calls that the loader has made, as a seccomp filter may forbid others.
  const auto open = [](const char* path, int flags) {
    return system_call(SYS_openat, AT_FDCWD, path, O_CLOEXEC | flags);
  };
  const auto description_of = [&](const char* path) {
    std::array<char, 128> text{};
    const long link = open(path, O_RDONLY);
    if (link < 0) return text;
    char name[64];
    __builtin_snprintf(name, sizeof name, "/proc/thread-self/fdinfo/%ld", link);
    const long file = open(name, O_RDONLY);
    system_call(SYS_read, file, text.data(), text.size());
    system_call(SYS_close, file);
    system_call(SYS_close, link);
    return text;
  };
  constexpr char kForChildren[] = "/proc/thread-self/ns/pid_for_children";
  const long link = open(kForChildren, O_PATH | O_NOFOLLOW);
  if (link < 0) return false;
  system_call(SYS_close, link);
  // Under older kernels the link leads nowhere until there is a first process. Newer ones tell the inode.
  return description_of(kForChildren) != description_of("/proc/thread-self/ns/pid");
#else
  return false;
#endif
}

}  // namespace tracelens::protocol
