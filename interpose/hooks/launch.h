// New programs get the variables that they need to be traced, and the collector hears of each, in case it never joins.
// Any of this may run in a vfork child, so memory comes from the stack.
#pragma once

#include <alloca.h>
#include <spawn.h>

#include "interpose/hooks/children.h"
#include "interpose/link/environment.h"
#include "interpose/record/stop.h"

namespace tracelens {

using Words = char* const*;

void report_launch(const Call& call, pid_t pid, protocol::Ticks began, const char* path, Words arguments);

// A sandbox may forbid reading the clock, and then tracing is off.
inline protocol::Ticks launch_time() {
  return wiped_on_fork.status == Status::off ? protocol::Ticks{} : protocol::now(inherited.settings);
}

template <class Exec>
int exec(Call call, const Program& program, Words arguments, Words entries, Exec real_exec) {
  if (!can_record_here()) return real_exec(entries);
  const ChildEnvironment environment(entries, program);
  // A vfork child writes to its parent's ring, where its pid in another namespace would name another process.
  const pid_t pid = is_vfork_child() && platform::is_parent_in_other_namespace() ? 0 : platform::process_id();
  report_launch(call, pid, launch_time(), program.path, arguments);
  call.may_not_return();
  const ExecUnderWay under_way;
  const int result = real_exec(environment.build(alloca(environment.bytes())));
  const protocol::Word fields[] = {protocol::Word(pid)};
  if (HookScope scope{call.caller()}) scope.send(protocol::MessageType::launch_failed, fields);
  return call.returned(result);
}

template <class Spawn>
[[gnu::always_inline]] inline int spawn_with(Spawn real_spawn, Function function, pid_t* pid, const char* path,
                                             const posix_spawn_file_actions_t* actions,
                                             const posix_spawnattr_t* attributes, Words arguments, Words entries) {
  Call call(function, path);
  const ChildEnvironment environment(entries, {path, function == Function::posix_spawnp});
  const protocol::Ticks began = launch_time();
  pid_t own_pid = 0;
  if (pid == nullptr) pid = &own_pid;
  const int error = call.returned(
      real_spawn(pid, path, actions, attributes, arguments, environment.build(alloca(environment.bytes()))));
  if (error == 0) report_launch(call, *pid, began, path, arguments);
  return error;
}

}  // namespace tracelens
