// Makes a child that is easy to miss, in the way that the argument names.
#include <sched.h>

#include "zoo.h"

BATCH(in_child)

static int child(void* unused) {
  in_child(50, 10, 2);
  return unused != NULL;
}

int main(int argc, char** argv) {
  CHECK(argc == 2);
  if (is(argv[1], "shares_memory")) {
    static char stack[1 << 18];
    await_exit(clone(child, stack + sizeof stack, CLONE_VM | SIGCHLD, NULL), 0);
  } else if (is(argv[1], "environment_split_in_place")) {
    for (char** variable = environ; *variable; ++variable) strtok(*variable, "=:");
    pid_t pid = fork();
    if (pid == 0) _exit(child(NULL));
    await_exit(pid, 0);
  } else if (is(argv[1], "wakes_after_parent") && _Fork() == 0) {
    usleep(1300000);
    _exit(child(NULL));
  }
}
