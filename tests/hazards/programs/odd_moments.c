// usage: odd_moments WHAT      Exits, forks and restricts itself at moments that are easy to get wrong.
#include <stdatomic.h>
#include <sys/mman.h>
#include <time.h>

#include "filter.h"

static const char* what;
static atomic_int is_exiting;
static atomic_int has_acted;

SITE void leak(void) { CHECK(malloc(77)); }

// The tracer's last handler puts one of its own on this signal.
static int has_tracer_begun_exit(void) {
  struct sigaction action;
  return sigaction(SIGABRT, NULL, &action) == 0 && action.sa_handler != SIG_DFL;
}

static void note_exit(void) { is_exiting = 1; }

// Untraced, this thread never gets past its loop.
static void* act_during_exit(void* unused) {
  has_acted = 1;
  while (!is_exiting || !has_tracer_begun_exit()) {
  }
  if (is(what, "second-exit")) exit(9);
  if (_Fork() == 0) abort();
  return unused;
}

static void* filter_own_thread(void* calls) {
  char byte = 0;
  free(malloc(8));
  install_filter("inline", calls, SECCOMP_RET_ALLOW, SECCOMP_RET_KILL_PROCESS);
  CHECK(write(1, "?\n", 2) == 2 && read(0, &byte, 1) >= 0);
  exit(0);
}

static void* lock_after_main(void* main_thread) {
  static char untouched[1 << 16];
  unsigned char is_resident = 0;
  join(*(pthread_t*)main_thread);
  CHECK(mlockall(MCL_CURRENT) == 0);
  CHECK(mincore((void*)((uintptr_t)(untouched + 8192) & -4096UL), 4096, &is_resident) == 0 && (is_resident & 1));
  exit(0);
}

static void say_caught(int unused) { _exit(unused == SIGSEGV ? 42 : 1); }

int main(int count, char** words) {
  CHECK(count > 1);
  what = words[1];
  leak();
  if (is(what, "second-exit") || is(what, "fork-in-exit")) {
    atexit(note_exit);
    start_thread(act_during_exit, NULL);
    while (!has_acted) usleep(100);
  } else if (is(what, "vfork-exit") || is(what, "vfork-signal")) {
    CHECK(sigaction(SIGSEGV, &(struct sigaction){.sa_handler = say_caught, .sa_flags = SA_RESETHAND}, NULL) == 0);
    const pid_t child = vfork();
    if (child == 0) {
      signal(SIGSEGV, SIG_DFL);
      exit(5);
    }
    await_exit(child, 5);
    int* volatile nowhere = NULL;
    if (is(what, "vfork-signal")) return *nowhere;
  } else if (is(what, "no-counter") || is(what, "no-pid")) {
    if (is(what, "no-counter")) CHECK(prctl(PR_SET_TSC, PR_TSC_SIGSEGV) == 0);
    if (is(what, "no-pid")) install_filter("prctl", words[2], SECCOMP_RET_KILL_PROCESS, SECCOMP_RET_ALLOW);
    const pid_t child = fork();
    if (child == 0) _exit(malloc(8) ? 4 : 1);
    await_exit(child, 4);
  } else if (is(what, "no-environment")) {
    CHECK(clearenv() == 0 && system("echo \"[$SECRET]\"") == 0 && getenv("SECRET") == NULL);
  } else if (is(what, "thread-filter")) {
    join(start_thread(filter_own_thread, words[2]));
  } else if (is(what, "lock-after-main")) {
    static pthread_t main_thread;
    main_thread = pthread_self();
    start_thread(lock_after_main, &main_thread);
    pthread_exit(NULL);
  }
  return 0;
}
