// Whether a stopped thread can call malloc and dlopen: it must not be in the middle of either, nor of anything else
// during which libc holds a lock that they need.
#pragma once

#include <sys/user.h>

#include "cli/inject/target.h"

namespace tracelens::inject {

// `own_tid` is the thread's id in its own namespace.
bool is_at_safe_point(const Target& target, int64_t own_tid, const user_regs_struct& registers);

}  // namespace tracelens::inject
