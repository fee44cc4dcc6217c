// Gives three children in turn the same pid. Needs a pid namespace of its own.
#include <fcntl.h>

#include "zoo.h"

BATCH(in_child)

int main(void) {
  for (int i = 1; i <= 3; ++i) {
    int last_pid = open("/proc/sys/kernel/ns_last_pid", O_WRONLY);
    CHECK(write(last_pid, "499", 3) == 3 && close(last_pid) == 0);
    pid_t child = fork();
    if (child == 0) {
      in_child(i, 10, i);
      if (i == 2) raise(SIGKILL);
      _exit(0);
    }
    CHECK(child == 500 && waitpid(child, NULL, 0) == child);
  }
}
