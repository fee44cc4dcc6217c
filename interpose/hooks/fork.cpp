// Children and threads: how they start, what they are called and how they end.
#include <pthread.h>
#include <sched.h>
#include <sys/resource.h>
#include <sys/wait.h>
#include <unistd.h>

#include <cstdarg>

#include "interpose/hooks/call.h"
#include "interpose/hooks/children.h"

namespace tracelens {

namespace {

struct CloneStart {
  int (*function)(void*);
  void* argument;
};

// libc ends such a child with a bare system call, so this is its only chance to be looked at.
int run_cloned_process(void* start) {
  const CloneStart copy = *static_cast<CloneStart*>(start);
  join_as_child();
  const int status = copy.function(copy.argument);
  finish_process(status, Rest::goes_on);
  return status;
}

}  // namespace

int late_daemon(int keeps_folder, int keeps_streams) {
  return fork_without_handlers([=] { return TRACELENS_REAL(daemon)(keeps_folder, keeps_streams); });
}

}  // namespace tracelens

using namespace tracelens;

TRACELENS_EXPORT pid_t fork() {
  Call call(Function::fork);
  const pid_t child = has_fork_handlers() ? TRACELENS_REAL(fork)() : fork_without_handlers(TRACELENS_REAL(fork));
  if (child < 0 && has_fork_handlers()) expect_children(-1);
  return child == 0 ? 0 : call.returned(child);
}

// It runs no fork handlers.
TRACELENS_EXPORT pid_t _Fork() {  // NOLINT
  Call call(Function::_Fork);
  const pid_t child = fork_without_handlers(real<pid_t()>(Function::_Fork));
  return child == 0 ? 0 : call.returned(child);
}

TRACELENS_EXPORT int clone(int (*function)(void*), void* stack, int flags, void* argument, ...) {
  va_list more;
  va_start(more, argument);
  auto* parent_tid = va_arg(more, pid_t*);
  void* tls = va_arg(more, void*);
  auto* child_tid = va_arg(more, pid_t*);
  va_end(more);
  Call call(Function::clone, function, stack, flags);
  CloneStart start{function, argument};
  if ((flags & CLONE_SETTLS) != 0) inherited.has_foreign_storage = true;
  const bool is_process = (flags & (CLONE_VM | CLONE_SETTLS)) == 0 && function != nullptr;
  if (is_process) {
    expect_fork();
    function = run_cloned_process;
    argument = &start;
  } else if ((flags & (CLONE_VFORK | CLONE_SETTLS | CLONE_THREAD)) == 0) {
    this_thread().shared = true;
    wiped_on_fork.solo.revoke();
  }
  const pid_t child = TRACELENS_REAL(clone)(function, stack, flags, argument, parent_tid, tls, child_tid);
  if (child < 0 && is_process) expect_children(-1);
  return call.returned(child);
}

TRACELENS_EXPORT pid_t wait(int* status) {
  return wait_for_child(Call(Function::wait, status), status, [](int* into) { return TRACELENS_REAL(wait)(into); });
}

TRACELENS_EXPORT pid_t waitpid(pid_t child, int* status, int options) {
  return wait_for_child(Call(Function::waitpid, child, status, options), status,
                        [=](int* into) { return TRACELENS_REAL(waitpid)(child, into, options); });
}

TRACELENS_EXPORT pid_t wait3(int* status, int options, rusage* usage) {
  return wait_for_child(Call(Function::wait3, status, options), status,
                        [=](int* into) { return TRACELENS_REAL(wait3)(into, options, usage); });
}

TRACELENS_EXPORT pid_t wait4(pid_t child, int* status, int options, rusage* usage) {
  return wait_for_child(Call(Function::wait4, child, status, options), status,
                        [=](int* into) { return TRACELENS_REAL(wait4)(child, into, options, usage); });
}

TRACELENS_EXPORT int pthread_setname_np(pthread_t thread, const char* name) {
  const protocol::Word tid[] = {protocol::Word(platform::thread_id_of(uintptr_t(thread)))};
  const int error = TRACELENS_REAL(pthread_setname_np)(thread, name);
  if (HookScope scope{unwind::caller_frame()}; scope && error == 0)
    scope.send(protocol::MessageType::thread_named, tid, name);
  return error;
}
