// usage: small_stacks WHAT      Calls hooks, or waits, where a thread has next to no stack or no storage of libc's.
#include <sched.h>
#include <semaphore.h>
#include <sys/auxv.h>
#include <sys/mman.h>
#include <ucontext.h>

#include "zoo.h"

static const char* what;
static sem_t is_waiting;

// With a guard below, so that an overflow is a crash.
static char* stack_of(size_t bytes) {
  char* area = mmap(NULL, 16384 + bytes, PROT_READ | PROT_WRITE, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0);
  CHECK(area != MAP_FAILED && mprotect(area, 16384, PROT_NONE) == 0);
  return area + 16384;
}

SITE void on_small_stack(void) {
  if (strstr(what, "wait")) {
    void* volatile held = malloc(66);
    sem_post(&is_waiting);
    while (held) pause();
  }
  free(malloc(44));
  CHECK(getpid() > 0);
  if (strstr(what, "exec")) execv("/bin/true", (char*[]){"true", NULL});
  if (strstr(what, "fork")) {
    const pid_t child = _Fork();
    if (child != 0) await_exit(child, 7);
  }
  _exit(7);
}

static void on_signal(int unused) {
  (void)unused;
  on_small_stack();
}

static void* enter(void* unused) {
  if (strstr(what, "fiber")) {
    static ucontext_t fiber;
    CHECK(getcontext(&fiber) == 0);
    fiber.uc_stack = (stack_t){.ss_sp = stack_of(2048), .ss_size = 2048};
    makecontext(&fiber, on_small_stack, 0);
    setcontext(&fiber);
  }
  // One that is merely installed need not hold the kernel's frame.
  const size_t bytes = strstr(what, "idle") ? 2048 : getauxval(AT_MINSIGSTKSZ) + 2048;
  CHECK(sigaltstack(&(stack_t){.ss_sp = stack_of(bytes), .ss_size = bytes}, NULL) == 0);
  if (strstr(what, "idle")) on_small_stack();
  CHECK(sigaction(SIGUSR1, &(struct sigaction){.sa_handler = on_signal, .sa_flags = SA_ONSTACK}, NULL) == 0);
  raise(SIGUSR1);
  return unused;
}

static int without_storage(void* unused) {
  (void)unused;
  _exit(getpid() > 0 ? 7 : 1);
}

SITE void leak(void) { CHECK(malloc(77)); }

int main(int count, char** words) {
  CHECK(count == 2);
  what = words[1];
  // The first call of the allocator is its own deepest.
  free(malloc(44));
  if (strstr(what, "blank")) {
    static _Alignas(64) char blank[8192];
    const int flags = CLONE_SETTLS | SIGCHLD | (strstr(what, "shared") ? CLONE_VM | CLONE_VFORK : 0);
    await_exit(clone(without_storage, stack_of(8192) + 8192, flags, NULL, NULL, blank + 4096, NULL), 7);
    return 7;
  }
  if (!strstr(what, "wait")) enter(NULL);
  CHECK(sem_init(&is_waiting, 0, 0) == 0);
  start_thread(enter, NULL);
  CHECK(sem_wait(&is_waiting) == 0);
  leak();
  return 7;
}
