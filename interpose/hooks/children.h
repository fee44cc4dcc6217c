// What the hooks on a process's life share.
#pragma once

#include <sys/types.h>

#include "interpose/hooks/call.h"

namespace tracelens {

// Keeps the collector alive for a child that may outlive this process before it has joined.
void expect_children(int count);
// For one child that gets a copy of the memory.
void expect_fork();

void report_child_status(const unwind::Cursor& caller, pid_t child, int status);

void join_as_child();

// Not after `attach`. Before 2.36, glibc takes no new handler while another thread runs the program's, and those may be
// waiting for a lock that the borrowed thread holds.
inline bool has_fork_handlers() { return !inherited.is_loaded_late; }

// Without handlers, nobody would hear of the child that daemon forks inside libc. Only `attach` installs this hook, and
// it is not exported: libraries have variables of that name.
int late_daemon(int keeps_folder, int keeps_streams);

// Does what our fork handlers would have done.
template <class Fork>
[[gnu::always_inline]] inline auto fork_without_handlers(Fork fork) {
  expect_fork();
  const auto child = fork();
  if (child < 0) expect_children(-1);
  if (child == 0) join_as_child();
  return child;
}

template <class Wait>
[[gnu::always_inline]] inline pid_t wait_for_child(Call call, int* status, Wait wait) {
  int own_status = 0;
  if (status == nullptr) status = &own_status;
  const pid_t child = call.returned(wait(status));
  if (child > 0) report_child_status(call.caller(), child, *status);
  return child;
}

// What happens when the collector has answered.
enum class Rest : uint8_t {
  is_nothing,       // The process ends there and then.
  is_up_to_caller,  // Likewise if other threads are stopped for good, as they may hold a lock that the caller needs.
  goes_on,          // Only the calling thread is ending.
};

// Says that the process is exiting, and waits while the collector looks at it. Flush stdio first.
void finish_process(int status, Rest rest);

}  // namespace tracelens
