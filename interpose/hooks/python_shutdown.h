// As Python shuts down it ends its daemon threads and drops their states, with no regard for what they hold. The
// program has not lost that, so what pointed to it is copied to memory that the leak scan takes as a root.
#pragma once

namespace tracelens {

// For the threads that end when they next ask for the GIL, which they do before 3.14.
void keep_stacks_of_daemon_threads(bool is_wanted);

// For a block of malloc's that the interpreter is about to free. Without the GIL, a thread's state has lists of spare
// objects.
void keep_if_shutting_down(void* block);

}  // namespace tracelens
