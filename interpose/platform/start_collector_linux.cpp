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

void close_from(unsigned first) {
  if (system_call(kCloseRange, first, ~0U, 0) == 0) return;
  rlimit limit{};
  system_call(SYS_prlimit64, 0, RLIMIT_NOFILE, nullptr, &limit);
  for (rlim_t number = first; number < limit.rlim_cur && number < 65536; ++number) system_call(SYS_close, number);
}

[[noreturn]] void become_collectors_parent(int channel, char* const* arguments, char* const* environment, bool stay) {
  system_call(SYS_setsid);
  channel == 0 ? system_call(SYS_fcntl, 0, F_SETFD, 0) : system_call(SYS_dup3, channel, 0, 0);
  // The collector keeps standard output and standard error only if an output is to go there.
  close_from(3);
  const long collector = fork_silently();
  if (collector == 0) system_call(SYS_execve, arguments[0], arguments, environment);
  if (collector <= 0) {
    const protocol::Greeting failure{protocol::Greeting::Kind::not_started, errno};
    system_call(SYS_write, 0, &failure, sizeof failure);
  } else if (stay) {
    close_from(0);
    system_call(SYS_wait4, collector, nullptr, __WALL, nullptr);
  }
  for (;;) system_call(SYS_exit_group, 0);
}

}  // namespace

int start_collector(char* const* arguments, char* const* environment, protocol::Greeting& greeting) {
  int ends[2];
  if (system_call(SYS_socketpair, AF_UNIX, SOCK_STREAM | SOCK_CLOEXEC, 0, ends) != 0) return errno;
  const Descriptor channel(ends[0]);
  {
    const Descriptor far_end(ends[1]);
    // An orphan would come back to such a process as an ordinary child, so the collector keeps a parent of its own.
    int reaps_orphans = 0;
    system_call(SYS_prctl, PR_GET_CHILD_SUBREAPER, &reaps_orphans);
    const bool stay = reaps_orphans != 0 || process_id() == 1;
    const SignalsBlocked blocked;
    const long parent = fork_silently();
    if (parent == 0) become_collectors_parent(far_end, arguments, environment, stay);
    if (parent < 0) return errno;
    if (!stay) system_call(SYS_wait4, parent, nullptr, __WALL, nullptr);
  }
  auto* bytes = reinterpret_cast<char*>(&greeting);
  for (size_t length = 0; length < sizeof greeting;) {
    if (!is_readable_within(channel, 20000)) return ETIMEDOUT;
    const long got = system_call(SYS_read, int{channel}, bytes + length, sizeof greeting - length);
    if (got <= 0) return EPROTO;
    length += got;
  }
  return greeting.kind == protocol::Greeting::Kind::not_started ? greeting.error : 0;
}

}  // namespace tracelens::platform
