// Shapes of program that a tracer can be slow on. usage: shapes NAME COUNT
#include <pthread.h>
#include <signal.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/wait.h>
#include <ucontext.h>
#include <unistd.h>

static void* volatile latest;
static long count;

static void allocate_and_free(size_t size) {
  void* volatile block = malloc(size);
  free(block);
}

static void fork_children(void) {
  for (long child = 0; child < count; ++child) {
    if (fork() != 0) {
      wait(NULL);
      continue;
    }
    for (int block = 0; block < 100; ++block) latest = malloc(64);
    exit(0);
  }
}

static void prefork(void) {
  static void** volatile list;
  for (int block = 0; block < 1000000; ++block) {
    void** next = calloc(8, sizeof *next);
    *next = list;
    list = next;
  }
  fork_children();
}

// Two functions in a random order, so that no two levels have the same callers.
static void ascend(long depth);
__attribute__((noinline)) static void descend(long depth) {
  allocate_and_free(24);
  if (depth > 0) (random() % 2 != 0 ? descend : ascend)(depth - 1);
  latest = NULL;
}
__attribute__((noinline)) static void ascend(long depth) {
  allocate_and_free(40);
  if (depth > 0) (random() % 2 != 0 ? descend : ascend)(depth - 1);
  latest = &count;
}
static void recursion(void) { descend(count); }

__attribute__((noinline)) static void churn_below(int frames) {
  volatile char frame[500];
  frame[0] = 0;
  if (frames > 0) churn_below(frames - 1);
  for (long pair = 0; frames == 0 && pair < count; ++pair) allocate_and_free(32);
  frame[1] = frame[0];
}
static void own_stack(void) { churn_below(20); }

static void large_frame(void) {
  volatile char buffer[1 << 20];
  latest = __builtin_frame_address(0);  // That gives it a frame pointer, as some distributions give every function.
  buffer[0] = 0;
  own_stack();
  buffer[1] = buffer[0];
}

static void on_signal(int signal) { churn_below(signal - SIGUSR1); }
static void raise_below(int frames) {
  volatile int frame = frames;
  frames > 0 ? raise_below(frames - 1) : (void)raise(SIGUSR1);
  frame = frame + 1;
}
static void in_handler(void) {
  signal(SIGUSR1, on_signal);
  raise_below(20);
}

static void run_on_fiber(void (*work)(void)) {
  static ucontext_t home;
  static ucontext_t away;
  static char stack[2 << 20];
  getcontext(&away);
  away.uc_stack = (stack_t){.ss_sp = stack, .ss_size = sizeof stack};
  away.uc_link = &home;
  makecontext(&away, work, 0);
  swapcontext(&home, &away);
}
static void fiber(void) { run_on_fiber(own_stack); }
static void large_frame_on_fiber(void) { run_on_fiber(large_frame); }

static void* work_and_wait(void* barrier) {
  for (int pair = 0; pair < 20; ++pair) allocate_and_free(100);
  if (barrier != NULL) pthread_barrier_wait(barrier);
  return NULL;
}

static void start_threads(pthread_barrier_t* barrier) {
  pthread_t* threads = calloc(count, sizeof *threads);
  pthread_attr_t attributes;
  pthread_attr_init(&attributes);
  pthread_attr_setstacksize(&attributes, 1 << 16);
  for (long at = 0; at < count; ++at) {
    if (pthread_create(&threads[at], &attributes, work_and_wait, barrier) != 0) abort();
    if (barrier == NULL) pthread_join(threads[at], NULL);
  }
  for (long at = 0; barrier != NULL && at < count; ++at) pthread_join(threads[at], NULL);
  free(threads);
}
static void threads_in_turn(void) { start_threads(NULL); }
static void threads_at_once(void) {
  pthread_barrier_t barrier;
  pthread_barrier_init(&barrier, NULL, count);
  start_threads(&barrier);
}

static void unused_buffers(void) {
  enum { kBytes = 100000 };
  latest = memset(malloc(kBytes), 1, kBytes);
  free(latest);
  for (long pair = 0; pair < count; ++pair) allocate_and_free(kBytes);
}

int main(int argc, char** argv) {
  static const struct {
    const char* name;
    void (*run)(void);
  } kShapes[] = {{"prefork", prefork},
                 {"children", fork_children},
                 {"recursion", recursion},
                 {"own-stack", own_stack},
                 {"large-frame", large_frame},
                 {"in-handler", in_handler},
                 {"fiber", fiber},
                 {"large-frame-on-fiber", large_frame_on_fiber},
                 {"threads-in-turn", threads_in_turn},
                 {"threads-at-once", threads_at_once},
                 {"unused-buffers", unused_buffers}};
  for (size_t at = 0; argc == 3 && at < sizeof kShapes / sizeof *kShapes; ++at) {
    if (strcmp(argv[1], kShapes[at].name) != 0) continue;
    count = atol(argv[2]);
    kShapes[at].run();
    return 0;
  }
  fputs("usage: shapes NAME COUNT\n", stderr);
  return 2;
}
