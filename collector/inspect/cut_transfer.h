// A stop makes a blocking write, send or full receive return with only some of its bytes moved. Few programs expect
// that.
#pragma once

#include <sys/types.h>
#include <sys/user.h>

#include "collector/platform/platform.h"

namespace tracelens::inspect {

// How many bytes a stopped thread's call has left for that reason.
uint64_t bytes_cut_short(const platform::ProcessView& view, const user_regs_struct& registers);

// Sends a thread that we have stopped through the library's `routine`, which moves those bytes and then goes on as if
// the call had moved them all.
void finish_cut_transfer(const platform::ProcessView& view, pid_t tid, user_regs_struct registers, uint64_t routine);

}  // namespace tracelens::inspect
