// Each libc has its own way to be the last to hear of an exit.
#pragma once

namespace tracelens {

// Sees to it that finish_process() runs after the program's own handlers and destructors.
void register_exit_handlers();

inline int quick_exit_status = 0;

}  // namespace tracelens
