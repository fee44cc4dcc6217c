// Programs that run until the test hangs up, and abort if they notice a snapshot.
#include <errno.h>
#include <linux/futex.h>
#include <poll.h>
#include <semaphore.h>
#include <signal.h>
#include <stdatomic.h>
#include <sys/epoll.h>
#include <sys/select.h>
#include <sys/syscall.h>
#include <sys/time.h>
#include <time.h>

#include "support.h"

#define WAIT_MS 1000

static void* volatile kept[1000];
static atomic_int done;

APART void lose(void) { USE(malloc(70)); }
APART void keep(int step) { kept[step] = malloc(1000); }

APART void wipe_stack(void) {
  char space[16384];
  memset(space, 0, sizeof space);
  USE(space);
}

// Each step frees what the step before kept.
static void steps(void) {
  for (int step = 1; keep(step), lose(), wipe_stack(), await_test(); ++step) free(kept[step]);
}

static void* idle(void* unused) {
  while (!done) usleep(1000);
  return unused;
}

static double now_ms(void) {
  struct timespec time;
  clock_gettime(CLOCK_MONOTONIC, &time);
  return time.tv_sec * 1e3 + time.tv_nsec / 1e6;
}

static int wait_in(long call) {
  struct timespec span = {WAIT_MS / 1000, 0}, deadline;
  struct epoll_event event;
  sigset_t none;
  sem_t never;
  int word = 0;
  sigemptyset(&none), sem_init(&never, 0, 0);
  clock_gettime(CLOCK_REALTIME, &deadline);
  deadline.tv_sec += span.tv_sec;
  switch (call) {
    case 0:
      return nanosleep(&span, NULL) == 0;
    case 1:
      return sleep(span.tv_sec) == 0;
    case 2:
      return poll(NULL, 0, WAIT_MS) == 0;
    case 3:
      return select(0, NULL, NULL, NULL, &(struct timeval){span.tv_sec, 0}) == 0;
    case 4:
      return pselect(0, NULL, NULL, NULL, &span, &none) == 0;
    case 5:
      return ppoll(NULL, 0, &span, &none) == 0;
    case 6:
      return sem_timedwait(&never, &deadline) == -1 && errno == ETIMEDOUT;
    case 7:
      return clock_nanosleep(CLOCK_REALTIME, TIMER_ABSTIME, &deadline, NULL) == 0;
    case 8:
      return syscall(SYS_futex, &word, FUTEX_WAIT, 0, &span) == -1 && errno == ETIMEDOUT;
    case 9:
      return syscall(SYS_nanosleep, &span, NULL) == 0;
    case 10:
      return epoll_wait(epoll_create1(0), &event, 1, WAIT_MS) == 0;
    default:
      return sigtimedwait(&none, NULL, &span) == -1 && errno == EAGAIN;
  }
}

// The first ten keep their deadline, so they must end while the snapshots still go on.
static atomic_int waits_ended;
static void* wait_once(void* call) {
  const double start = now_ms();
  errno = 0;
  if (!wait_in((long)call)) fprintf(stderr, "wait %ld: %s\n", (long)call, strerror(errno)), abort();
  CHECK(now_ms() - start >= WAIT_MS - 1);
  if ((long)call < 10 && ++waits_ended == 10) CHECK(write(1, "ended\n", 6) == 6);
  return NULL;
}

static void waits(void) {
  pthread_t threads[12];
  keep(0);
  for (long call = 0; call < 12; ++call) threads[call] = start_thread(wait_once, (void*)call);
  usleep(100000);
  while (await_test()) continue;
  for (long call = 0; call < 12; ++call) pthread_join(threads[call], NULL);
}

static void* sleep_long(void* unused) { return sleep(1000), abort(), unused; }
static void note_signal(int signal) { done = signal; }
static void* sleep_until_signal(void* unused) {
  CHECK(sleep(1000) > 0 && done == SIGUSR1);
  return unused;
}

// libc's own uses of its signals, and the program's, still work on threads whose sleep a snapshot has interrupted.
static void signals(void) {
  pthread_attr_t small;
  pthread_t cancelled;
  pthread_attr_init(&small), pthread_attr_setstacksize(&small, 65536);
  CHECK(pthread_create(&cancelled, &small, sleep_long, NULL) == 0);
  const pthread_t signalled = start_thread(sleep_until_signal, NULL);
  timer_t timer;
  struct sigevent by_thread = {.sigev_notify = SIGEV_THREAD, .sigev_notify_function = (void*)abort};
  CHECK(timer_create(CLOCK_MONOTONIC, &by_thread, &timer) == 0);
  signal(SIGUSR1, note_signal);
  usleep(50000);
  CHECK(await_test());
  void* result = NULL;
  CHECK(pthread_kill(signalled, SIGUSR1) == 0 && pthread_join(signalled, NULL) == 0);
  CHECK(pthread_cancel(cancelled) == 0 && pthread_join(cancelled, &result) == 0 && result == PTHREAD_CANCELED);
  CHECK(setuid(getuid()) == 0);
  while (await_test()) continue;
}

// The test sends SIGUSR1 while the scan of this heap is under way.
static void signal_during_scan(void) {
  const size_t bytes = (size_t)256 << 20;
  char line;
  kept[0] = memset(malloc(bytes), 1, bytes);
  lose(), wipe_stack();
  sigaction(SIGUSR1, &(struct sigaction){.sa_handler = note_signal}, NULL);
  CHECK(write(1, "ready\n", 6) == 6 && read(0, &line, 1) == -1 && errno == EINTR && done == SIGUSR1);
  while (await_test()) continue;
}

// Nothing is ever lost, while the only pointers to blocks move between tables, registers and threads.
static _Atomic(void*) passed;
static void* churn(void* seed) {
  unsigned random = (unsigned)(uintptr_t)seed;
  void** table = calloc(64, sizeof *table);
  while (!done) {
    const int at = rand_r(&random) % 64;
    free(table[at]);
    table[at] = atomic_exchange(&passed, malloc(rand_r(&random) % 300));
    table = realloc(table, 64 * sizeof *table + rand_r(&random) % (1 << rand_r(&random) % 20));
  }
  for (int at = 0; at < 64; ++at) free(table[at]);
  return free(table), NULL;
}

static void* end_at_once(void* block) { return block; }
static void* start_threads(void* unused) {
  for (void* block = NULL; !done; free(block)) pthread_join(start_thread(end_at_once, malloc(50)), &block);
  return unused;
}

static void busy(void) {
  const pthread_t threads[] = {start_thread(churn, (void*)1), start_thread(churn, (void*)2),
                               start_thread(start_threads, NULL), start_thread(idle, NULL)};
  while (await_test()) continue;
  done = 1;
  for (int at = 0; at < 4; ++at) pthread_join(threads[at], NULL);
}

static void* wait_and_check(void* unused) {
  for (;;) CHECK(poll(NULL, 0, 1000) == 0);
  return unused;
}

static void exit_while_busy(void) {
  start_thread(churn, (void*)1), start_thread(churn, (void*)2), start_thread(start_threads, NULL);
  start_thread(wait_and_check, NULL);
  usleep(20000);
}

// Replaces itself until the test hangs up.
static void execs(void) {
  keep(0);
  if (getenv("AGAIN") == NULL) CHECK(await_test() && setenv("AGAIN", "1", 1) == 0);
  if (poll(&(struct pollfd){0, POLLIN, 0}, 1, 1) != 1) execl("/proc/self/exe", "service", "execs", NULL);
}

MAIN(SCENARIO(steps), SCENARIO(waits), SCENARIO(signals), SCENARIO(signal_during_scan), SCENARIO(busy),
     SCENARIO(exit_while_busy), SCENARIO(execs))
