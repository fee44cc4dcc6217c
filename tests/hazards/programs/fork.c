// Makes a child and a grandchild in the way that the argument names. They end with _exit.
#include <sched.h>
#include <sys/syscall.h>

#include "zoo.h"

BATCH(before_fork)
BATCH(after_fork)
BATCH(in_child)
BATCH(in_grandchild)

static const char* way;
static void* inherited[2];

SITE void* bequeath(void) { return malloc(500); }
SITE void* regrow(void* block) { return realloc(block, 5000); }

static int enter(void* run) { _exit(((int (*)(void))run)()); }

SITE pid_t start_child(int (*run)(void)) {
  if (is(way, "clone")) {
    char stack[1 << 18];
    return clone(enter, stack + sizeof stack, SIGCHLD, run);
  }
  pid_t child = is(way, "fork") ? fork() : is(way, "_Fork") ? _Fork() : syscall(SYS_clone, SIGCHLD, 0, 0, 0, 0);
  if (child == 0) _exit(run());
  return child;
}

static int grandchild(void) {
  in_grandchild(7, 40, 3);
  return 4;
}

static int child(void) {
  free(inherited[0]);
  CHECK(regrow(inherited[1]));
  in_child(6, 30, 2);
  await_exit(start_child(grandchild), 4);
  return 3;
}

int main(int argc, char** argv) {
  CHECK(argc == 2);
  way = argv[1];
  before_fork(5, 10, 1);
  for (int i = 0; i < 2; ++i) inherited[i] = bequeath();
  await_exit(start_child(child), 3);
  after_fork(5, 20, 1);
}
