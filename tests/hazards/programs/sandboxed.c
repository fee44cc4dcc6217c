// usage: sandboxed forbid WAY ANSWER CALLS | allow CALLS | strict | unseen | work
// Restricts itself, and then does all that makes the tracer use the system.
#include "filter.h"

BATCH(before_filter)
BATCH(fills_ring)
BATCH(in_thread)
BATCH(in_child)

SITE void leak(void) { CHECK(malloc(77)); }

SITE void deep(int depth) {
  volatile char room[2048];
  room[0] = (char)depth;
  depth == 0 ? free(malloc(55)) : deep(depth - 1);
  CHECK(room[0] == (char)depth);
}

static void* work_briefly(void* unused) {
  in_thread(100, 24, 0);
  return unused;
}

static void* wait_for_ever(void* unused) {
  for (char byte; read(*(int*)unused, &byte, 1) != 0;) {
  }
  return NULL;
}

static void work_alone(void) {
  fills_ring(150000, 16, 0);
  leak();
  deep(20);
}

static void work(void) {
  static int ends[2];
  work_alone();
  for (int i = 0; i < 3; ++i) join(start_thread(work_briefly, NULL));
  const pid_t child = fork();
  if (child == 0) {
    in_child(10, 8, 0);
    execl("/bin/true", "true", NULL);
  }
  await_exit(child, 0);
  CHECK(pipe(ends) == 0);
  start_thread(wait_for_ever, ends);
}

int main(int count, char** words) {
  CHECK(count > 1);
  before_filter(1, 8, 0);
  if (is(words[1], "forbid")) install_filter(words[2], words[4], answer_named(words[3]), SECCOMP_RET_ALLOW);
  if (is(words[1], "allow")) install_filter("prctl", words[2], SECCOMP_RET_ALLOW, SECCOMP_RET_KILL_PROCESS);
  if (is(words[1], "strict")) CHECK(prctl(PR_SET_SECCOMP, SECCOMP_MODE_STRICT) == 0);
  if (is(words[1], "unseen")) {
    install_filter("inline", words[2], SECCOMP_RET_ALLOW, SECCOMP_RET_KILL_PROCESS);
    // The test answers once the collector has had a look.
    char byte = 0;
    CHECK(write(1, "?\n", 2) == 2 && read(0, &byte, 1) >= 0);
  }
  is(words[1], "forbid") || is(words[1], "work") ? work() : work_alone();
  CHECK(write(1, "done\n", 5) == 5);
  if (is(words[1], "strict")) syscall(SYS_exit, 0);
  return 0;
}
