// Forks a child that has no way to reach the collector.
#include <sched.h>
#include <sys/resource.h>

#include "zoo.h"

BATCH(in_child)

int main(int argc, char** argv) {
  CHECK(argc == 2);
  const struct rlimit none = {0, 0};
  CHECK((is(argv[1], "network") ? unshare(CLONE_NEWNET) : setrlimit(RLIMIT_NOFILE, &none)) == 0);
  const pid_t child = fork();
  if (child == 0) {
    in_child(3, 10, 3);
    _exit(0);
  }
  await_exit(child, 0);
}
