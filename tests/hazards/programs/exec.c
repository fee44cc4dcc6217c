// usage: exec WAY PROGRAM [empty]. Fails to exec, allocates, and then becomes "PROGRAM 5".
#include <fcntl.h>
#include <sys/syscall.h>

#include "zoo.h"

BATCH(before_exec)
BATCH(after_failed_exec)

static char* no_variables[] = {NULL};

static void become(const char* way, char* path, char** variables) {
  char* arguments[] = {path, "5", NULL};
  if (is(way, "execl")) execl(path, path, "5", NULL);
  if (is(way, "execle")) execle(path, path, "5", NULL, variables);
  if (is(way, "execlp")) execlp(path, path, "5", NULL);
  if (is(way, "execv")) execv(path, arguments);
  if (is(way, "execve")) execve(path, arguments, variables);
  if (is(way, "execvp")) execvp(path, arguments);
  if (is(way, "execvpe")) execvpe(path, arguments, variables);
  if (is(way, "fexecve")) fexecve(open(path, O_RDONLY), arguments, variables);
  if (is(way, "syscall")) syscall(SYS_execve, path, arguments, variables);
#ifdef __GLIBC__
  if (is(way, "execveat")) execveat(AT_FDCWD, path, arguments, variables, 0);
#endif
}

int main(int argc, char** argv) {
  if (argc > 3) clearenv();
  char** variables = argc > 3 ? no_variables : environ;
  before_exec(5, 10, 1);
  become(argv[1], "/dev/null", variables);
  CHECK(errno == EACCES);
  after_failed_exec(5, 20, 1);
  become(argv[1], argv[2], variables);
  return 1;
}
