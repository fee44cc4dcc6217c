// What a stop does to the system call that a thread is in, and what the call tells of the locks that the thread holds.
#pragma once

#include <sys/user.h>

#include <array>
#include <cstdint>

#include "cli/inject/target.h"

namespace tracelens::inject {

struct SystemCall {
  long number = -1;
  std::array<uint64_t, 6> arguments{};

  // The one that a stopped thread is returning from, or was interrupted in.
  static SystemCall of(const user_regs_struct& registers);
};

// From best to worst, for borrowing a thread that waits in the call.
enum class Wait : uint8_t {
  goes_on,      // The program cannot tell that it was interrupted.
  starts_over,  // Its timeout counts from the start again.
  transfer,     // It may have moved some of its bytes.
  unsuitable,   // The allocator may be making it, or it would return early, or it is no wait.
};
Wait kind_of_wait(const Target& target, const SystemCall& call);

// Whether it waits with a signal mask of its own, as sigsuspend does.
bool swaps_signal_mask(const SystemCall& call);
// Whether an allocator makes such calls, through libc's functions or its own.
bool manages_memory(const SystemCall& call);

// Whether the stop has made the call return before its time.
bool was_interrupted(const user_regs_struct& registers);

// When a signal makes a call fail with EINTR.
enum class Fails : uint8_t { never, for_any_handler, unless_handler_restarts };

// Changes a stopped thread's registers to those with which it starts an interrupted call again. With `keeps_deadline`,
// a timed wait goes on through restart_syscall, as it does after any stop.
Fails set_up_restart(user_regs_struct& registers, bool keeps_deadline);
// For a thread that is let go where it is: has the kernel do the same, unless a signal handler then runs.
void leave_restart_to_kernel(user_regs_struct& registers, bool keeps_deadline);

}  // namespace tracelens::inject
