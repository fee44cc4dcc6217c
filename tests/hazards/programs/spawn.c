// usage: spawn WAY PROGRAM [empty]. Runs "PROGRAM 5" as a child, after a try at a program that does not exist.
#include <sched.h>
#include <spawn.h>

#include "zoo.h"

BATCH(before_spawn)
BATCH(after_spawn)

static char* no_variables[] = {NULL};
static char** variables;

SITE void in_shared_memory(void) { getpid(); }

static int become(void* arguments) {
  in_shared_memory();
  execve(*(char**)arguments, arguments, variables);
  _exit(127);
}

static int status_of(pid_t child) {
  int status = 0;
  CHECK(waitpid(child, &status, 0) == child);
  return WEXITSTATUS(status);
}

SITE int spawn(const char* way, char* path) {
  char* arguments[] = {path, "5", NULL};
  char line[4096];
  snprintf(line, sizeof line, "exec 2>/dev/null; '%s' 5", path);
  pid_t child = 0;
  if (is(way, "system")) return WEXITSTATUS(system(line));
  if (is(way, "popen")) return WEXITSTATUS(pclose(popen(line, "w")));
  if (is(way, "posix_spawn"))
    return posix_spawn(&child, path, NULL, NULL, arguments, variables) ? 127 : status_of(child);
  if (is(way, "posix_spawnp")) {
    return posix_spawnp(&child, path, NULL, NULL, arguments, variables) ? 127 : status_of(child);
  }
  if (is(way, "clone_vfork")) {
    static char stack[1 << 16];
    return status_of(clone(become, stack + sizeof stack, CLONE_VM | CLONE_VFORK | SIGCHLD, arguments));
  }
  CHECK(is(way, "vfork"));
  child = vfork();
  if (child == 0) become(arguments);
  return status_of(child);
}

int main(int argc, char** argv) {
  if (argc > 3) clearenv();
  variables = argc > 3 ? no_variables : environ;
  before_spawn(5, 10, 1);
  CHECK(spawn(argv[1], "/no/such/program") == 127);
  CHECK(spawn(argv[1], argv[2]) == 5);
  after_spawn(5, 20, 1);
}
