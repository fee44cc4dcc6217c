#include "interpose/hooks/children.h"

#include <pthread.h>
#include <sys/wait.h>

#include "interpose/hooks/hooks.h"
#include "interpose/hooks/launch.h"
#include "interpose/link/inherited_heap.h"
#include "interpose/link/spare_stack.h"

namespace tracelens {

void expect_children(int count) {
  if (can_record_here() && ensure_joined()) inherited.shared.session().children_expected += count;
}

void expect_fork() {
  expect_children(1);
  if (can_record_here() && ensure_joined()) withdraw_unshared_page();
}

void report_child_status(const unwind::Cursor& caller, pid_t child, int status) {
  if (child <= 0 || !can_record_here() || !(WIFEXITED(status) || WIFSIGNALED(status))) return;
  const protocol::Word fields[] = {protocol::Word(child), protocol::Word(status)};
  // The time tells which of several children with that pid is meant.
  if (HookScope scope{caller}) {
    scope.stamp();
    scope.send(protocol::MessageType::child_ended, fields);
  }
}

void join_as_child() {
  const platform::ErrnoKeeper keeper;
  if (wiped_on_fork.status != Status::not_joined && is_vfork_child()) {
    // This system does not zero the state for us.
    platform::replace_with_zeros(&wiped_on_fork, sizeof wiped_on_fork);
    // Nor does its sandbox let us. It must not write to its parent's rings.
    if (wiped_on_fork.status != Status::not_joined) {
      wiped_on_fork.status = Status::off;
      wiped_on_fork.solo.revoke();
    }
  }
  const HookScope introduces_thread{unwind::caller_frame()};
}

// Handlers, and not only the hook, because libc forks by itself in daemon and forkpty.
void watch_forks() {
  if (has_fork_handlers()) pthread_atfork(expect_fork, nullptr, join_as_child);
}

void report_launch(const Call& call, pid_t pid, protocol::Ticks began, const char* path, Words arguments) {
  const platform::ErrnoKeeper keeper;
  HookScope scope{call.caller()};
  // The kernel answers a bad pointer with EFAULT, and so must we.
  if (!scope || !platform::is_readable(reinterpret_cast<uintptr_t>(path))) return;
  on_spare_stack([&] {
    char text[1024];
    char* const program[] = {const_cast<char*>(path), nullptr};
    size_t length = join_words(program, text, sizeof text / 2);
    if (platform::is_readable(reinterpret_cast<uintptr_t>(arguments))) {
      length += join_words(arguments, text + length, sizeof text - length);
    }
    const protocol::Word fields[] = {protocol::Word(pid), protocol::Word(scope.stamp()) - protocol::Word(began)};
    scope.send(protocol::MessageType::launch, fields, {text, length});
  });
}

}  // namespace tracelens
