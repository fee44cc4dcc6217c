#include <fcntl.h>
#include <sched.h>
#include <sys/prctl.h>
#include <sys/resource.h>
#include <sys/socket.h>
#include <sys/wait.h>

#include <cstring>

#include "interpose/platform/descriptor_linux.h"
#include "interpose/platform/transport.h"

namespace tracelens::platform {
namespace {

// A child that sends no SIGCHLD when it ends, and that only a wait with __WALL can see.
// A debugger would take it for a thread, and follow it into the collector.
long fork_silently() {
  const long child = syscall(SYS_clone, long{CLONE_UNTRACED}, 0L, 0L, 0L, 0L);
  // qemu-user makes only the usual kind.
  return child < 0 && errno == EINVAL ? syscall(SYS_clone, long{SIGCHLD}, 0L, 0L, 0L, 0L) : child;
}

void close_from(unsigned first) {
  constexpr long kCloseRange = 436;
  if (syscall(kCloseRange, first, ~0U, 0) == 0) return;
  rlimit limit{};
  getrlimit(RLIMIT_NOFILE, &limit);
  for (rlim_t number = first; number < limit.rlim_cur && number < 65536; ++number) syscall(SYS_close, number);
}

[[noreturn]] void become_collectors_parent(int channel, char* const* arguments, char* const* environment, bool stay) {
  syscall(SYS_setsid);
  channel == 0 ? syscall(SYS_fcntl, 0, F_SETFD, 0) : syscall(SYS_dup3, channel, 0, 0);
  // The collector keeps standard output and standard error only if an output is to go there.
  close_from(3);
  const long collector = fork_silently();
  if (collector == 0) syscall(SYS_execve, arguments[0], arguments, environment);
  if (collector <= 0) {
    const char failure[] = {'\0', static_cast<char>(errno), '\n'};
    syscall(SYS_write, 0, failure, sizeof failure);
  } else if (stay) {
    close_from(0);
    syscall(SYS_wait4, collector, nullptr, __WALL, nullptr);
  }
  for (;;) syscall(SYS_exit_group, 0);
}

}  // namespace

int start_collector(char* const* arguments, char* const* environment, char* line, size_t capacity) {
  int ends[2];
  if (syscall(SYS_socketpair, AF_UNIX, SOCK_STREAM | SOCK_CLOEXEC, 0, ends) != 0) return errno;
  const Descriptor channel(ends[0]);
  {
    const Descriptor far_end(ends[1]);
    // An orphan would come back to such a process as an ordinary child, so the collector keeps a parent of its own.
    int reaps_orphans = 0;
    syscall(SYS_prctl, PR_GET_CHILD_SUBREAPER, &reaps_orphans);
    const bool stay = reaps_orphans != 0 || process_id() == 1;
    const SignalsBlocked blocked;
    const long parent = fork_silently();
    if (parent == 0) become_collectors_parent(far_end, arguments, environment, stay);
    if (parent < 0) return errno;
    if (!stay) syscall(SYS_wait4, parent, nullptr, __WALL, nullptr);
  }
  for (size_t length = 0; length == 0 || line[length - 1] != '\n';) {
    if (!is_readable_within(channel, 20000)) return ETIMEDOUT;
    const long got = syscall(SYS_read, int{channel}, line + length, capacity - length);
    if (got <= 0) return EPROTO;
    length += got;
    if (length == capacity) line[length - 1] = '\n';
  }
  if (line[0] == '\0') return static_cast<unsigned char>(line[1]);
  *static_cast<char*>(memchr(line, '\n', capacity)) = '\0';
  return 0;
}

}  // namespace tracelens::platform
