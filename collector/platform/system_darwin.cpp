#include <libproc.h>
#include <sys/sysctl.h>
#include <unistd.h>

#include <vector>

#include "collector/platform/platform.h"

namespace tracelens::platform {

std::string own_executable() {
  char path[PROC_PIDPATHINFO_MAXSIZE];
  if (proc_pidpath(getpid(), path, sizeof path) <= 0) fail("find the command's own file");
  return path;
}

// The kernel's own clock is made from it.
bool counter_is_reliable() { return true; }

uint64_t memory_limit() {
  uint64_t bytes = 0;
  size_t length = sizeof bytes;
  if (sysctlbyname("hw.memsize", &bytes, &length, nullptr, 0) != 0) fail("find the size of memory");
  return bytes;
}

timespec modification_time(const struct stat& status) { return status.st_mtimespec; }

void close_from(int first) {
  std::vector<proc_fdinfo> open(proc_pidinfo(getpid(), PROC_PIDLISTFDS, 0, nullptr, 0) / sizeof(proc_fdinfo));
  const auto room = static_cast<int>(open.size() * sizeof(proc_fdinfo));
  open.resize(proc_pidinfo(getpid(), PROC_PIDLISTFDS, 0, open.data(), room) / sizeof(proc_fdinfo));
  for (const proc_fdinfo& entry : open) {
    if (entry.proc_fd >= first) close(entry.proc_fd);
  }
}

}  // namespace tracelens::platform
