// libSystem is many images, and calls between them are interposed too. So execl, system and popen need no hooks:
// each ends in one of these.
#include <Availability.h>
#include <sys/resource.h>
#include <sys/wait.h>
#include <unistd.h>

#include <cstdio>
#include <cstdlib>

#include "interpose/hooks/exit.h"
#include "interpose/hooks/interpose_darwin.h"
#include "interpose/hooks/launch.h"

// Before that, a vfork child ran on its parent's stack, and could not return through a hook.
static_assert(__MAC_OS_X_VERSION_MIN_REQUIRED >= 120000, "tracelens needs macOS 12");
#pragma clang diagnostic ignored "-Wdeprecated-declarations"

namespace tracelens {
namespace {

pid_t hook_fork() {
  Call call(Function::fork);
  const pid_t child = fork();
  if (child < 0) expect_children(-1);
  return child == 0 ? 0 : call.returned(child);
}

// It is a fork, and is recorded as one. It runs libSystem's own handlers, but not those of pthread_atfork.
pid_t hook_vfork() {
  Call call(Function::fork);
  const pid_t child = fork_without_handlers([] { return vfork(); });  // NOLINT
  return child == 0 ? 0 : call.returned(child);
}

int hook_execve(const char* path, Words arguments, Words entries) {
  return exec(Call(Function::execve, path), {path}, arguments, entries,
              [=](Words all) { return execve(path, arguments, all); });
}

int hook_posix_spawn(pid_t* pid, const char* path, const posix_spawn_file_actions_t* actions,
                     const posix_spawnattr_t* attributes, Words arguments, Words entries) {
  return spawn_with(posix_spawn, Function::posix_spawn, pid, path, actions, attributes, arguments, entries);
}

pid_t hook_waitpid(pid_t child, int* status, int options) {
  return wait_for_child(Call(Function::waitpid, child, status, options), status,
                        [=](int* into) { return waitpid(child, into, options); });
}

pid_t hook_wait(int* status) {
  return wait_for_child(Call(Function::wait, status), status, [](int* into) { return wait(into); });
}

pid_t hook_wait4(pid_t child, int* status, int options, rusage* usage) {
  return wait_for_child(Call(Function::wait4, child, status, options), status,
                        [=](int* into) { return wait4(child, into, options, usage); });
}

int exit_status = 0;
bool has_run_handlers = false;  // exit then ends in the hook on _exit.

void hook_exit(int status) { exit(exit_status = status); }

void hook_immediate_exit(int status) {
  if (!is_too_early() && !has_run_handlers) finish_process(status, Rest::is_up_to_caller);
  _exit(status);
}

TRACELENS_INTERPOSE(fork, hook_fork)
TRACELENS_INTERPOSE(vfork, hook_vfork)
TRACELENS_INTERPOSE(execve, hook_execve)
TRACELENS_INTERPOSE(posix_spawn, hook_posix_spawn)
TRACELENS_INTERPOSE(waitpid, hook_waitpid)
TRACELENS_INTERPOSE(wait, hook_wait)
TRACELENS_INTERPOSE(wait4, hook_wait4)
TRACELENS_INTERPOSE(exit, hook_exit)
TRACELENS_INTERPOSE(_exit, hook_immediate_exit)
TRACELENS_INTERPOSE(_Exit, hook_immediate_exit)

}  // namespace

// The system tells the collector how any process ended.
void watch_crashes() {}

// Destructors are exit handlers here, and an inserted library is initialised before the program's own.
void register_exit_handlers() {
  atexit([] {
    fflush(nullptr);
    finish_process(exit_status, Rest::is_up_to_caller);
    has_run_handlers = true;
  });
}

}  // namespace tracelens
