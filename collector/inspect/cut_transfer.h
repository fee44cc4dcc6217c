// Finishing a transfer that a stop with ptrace has cut short. See interpose/protocol/cut_transfer_linux.h.
#pragma once

#include <sys/types.h>
#include <sys/user.h>

#include "collector/platform/platform.h"

namespace tracelens::inspect {

// Puts the routine's frame on a stopped thread's stack, and points `registers` at it. The caller then gives the thread
// those, with the routine's address. False, and nothing is changed, if the stop has cut nothing short.
bool prepare_rest_of_transfer(const platform::ProcessView& view, pid_t tid, user_regs_struct& registers);

// Unlike ptrace, this does not write through a guard page.
bool write_to_stack(pid_t tid, uint64_t address, const void* from, size_t bytes);

}  // namespace tracelens::inspect
