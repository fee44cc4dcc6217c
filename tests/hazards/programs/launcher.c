// usage: launcher WAY PROGRAM      Starts a program in circumstances that the tracer must not spoil.
#include <fcntl.h>
#include <spawn.h>
#include <sys/prctl.h>
#include <sys/syscall.h>

#include "zoo.h"

#if defined(OLD_SPAWN)
// Before glibc 2.15, it gave a file with no "#!" to the shell.
__asm__(".symver posix_spawn, posix_spawn@GLIBC_2.2.5");
#endif

static void spawn(char* path) {
  pid_t child = 0;
  CHECK(posix_spawn(&child, path, NULL, NULL, (char*[]){path, NULL}, environ) == 0);
  await_exit(child, 0);
}

static void spawn_while_locked(char* path, int number) {
  struct flock lock = {.l_type = F_RDLCK};
  const int first = open(path, O_RDONLY);
  const int file = dup2(first, number);
  CHECK(close(first) == 0 && fcntl(file, F_SETLK, &lock) == 0);
  spawn(path);
  CHECK(number > 255 || dup(file) == first);
  // This kind of lock has another owner than the process, and so sees that one's.
  lock.l_type = F_WRLCK;
  CHECK(fcntl(file, F_OFD_GETLK, &lock) == 0 && lock.l_type == F_RDLCK);
}

// Leaves only the system's folders readable. `access` does not know of this.
static int enter_landlock(void) {
  enum { kCreate = 444, kAddRule, kRestrict, kReadFile = 4, kBeneath = 1 };
  const uint64_t handled = kReadFile;
  const long rules = syscall(kCreate, &handled, sizeof handled, 0);
  if (rules < 0) return 0;
  for (const char** folder = (const char*[]){"/usr", "/etc", "/proc", NULL}; *folder; ++folder) {
    const struct {
      uint64_t allowed;
      int32_t folder;
    } rule = {kReadFile, open(*folder, O_PATH)};
    CHECK(syscall(kAddRule, rules, kBeneath, &rule, 0) == 0);
  }
  CHECK(prctl(PR_SET_NO_NEW_PRIVS, 1, 0, 0, 0) == 0 && syscall(kRestrict, rules, 0) == 0);
  return 1;
}

int main(int count, char** words) {
  CHECK(count == 3);
  if (is(words[1], "locked")) {
    spawn_while_locked(words[2], 255);
  } else if (is(words[1], "locked-through-high-descriptor")) {
    spawn_while_locked(words[2], 1000);
  } else if (is(words[1], "by-path-descriptor")) {
    CHECK(fexecve(open(words[2], O_PATH), words + 2, environ) == 0);
  } else if (is(words[1], "bad-environment")) {
    char** volatile nowhere = (char**)8;
    CHECK(execve(words[2], words + 2, nowhere) == -1 && errno == EFAULT);
  } else {
    if (is(words[1], "landlock") && !enter_landlock()) return 77;
    spawn(words[2]);
  }
  return 0;
}
