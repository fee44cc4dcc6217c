// What the library does around the system calls that concern it, whether libc's own function or syscall() makes them.
#pragma once

#include <csignal>

#include "interpose/protocol/system_call_linux.h"

namespace tracelens {

// `pass_on` makes the program's call, and returns as syscall() does.
using PassOn = long (*)(const protocol::SystemCall& call);

// For prctl and seccomp.
bool changes_sandbox(const protocol::SystemCall& call);
long change_sandbox(const protocol::SystemCall& call, PassOn pass_on);

// After sigaltstack has accepted it.
void note_signal_stack(const stack_t& stack);

int lock_all_memory(int flags);

}  // namespace tracelens
