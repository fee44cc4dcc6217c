// Eight threads that are busy in malloc, dlopen, fork and blocking calls, and check every result. It runs until its
// standard input closes, and prints one line for each thread. Any fault is printed at once.
#include <dlfcn.h>
#include <errno.h>
#include <poll.h>
#include <pthread.h>
#include <signal.h>
#include <stdatomic.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/epoll.h>
#include <sys/wait.h>
#include <time.h>
#include <unistd.h>

#define EXPECT(condition) ((condition) ? (void)0 : fail(#condition))

static atomic_bool is_done;
static const char* plugin_path;
static int pipe_ends[2];
enum { kTransferBytes = 1 << 18 };

static void fail(const char* what) {
  printf("FAILED: %s (errno %d)\n", what, errno);
  fflush(stdout);
  _exit(1);
}

static double now(void) {
  struct timespec time;
  clock_gettime(CLOCK_MONOTONIC, &time);
  return time.tv_sec + time.tv_nsec * 1e-9;
}

// It keeps the tests light on a shared machine.
static void rest(long microseconds) {
  const double start = now();
  EXPECT(nanosleep(&(struct timespec){0, microseconds * 1000}, NULL) == 0);
  EXPECT(now() - start >= microseconds * 1e-6);
}

static void allocate(void) {
  static _Thread_local unsigned char* blocks[64];
  static _Thread_local size_t sizes[64];
  static _Thread_local unsigned seed = 1;
  for (int step = 0; step < 300; ++step) {
    const int at = rand_r(&seed) % 64;
    if (blocks[at] != NULL) EXPECT(blocks[at][0] == at && blocks[at][sizes[at] - 1] == at);
    sizes[at] = 1 + rand_r(&seed) % (step == 0 ? 300000 : 2000);
    if (step % 3 != 0) free(blocks[at]);
    blocks[at] = step % 3 == 0   ? realloc(blocks[at], sizes[at])
                 : step % 3 == 1 ? malloc(sizes[at])
                                 : calloc(1, sizes[at]);
    memset(blocks[at], at, sizes[at]);
  }
  rest(500);
}

// With errno and the vector registers in use all the time.
static void compute(void) {
  double sum = 0;
  errno = 4711;
  for (int term = 1; term <= 100000; ++term) {
    sum += term;
    __asm__ volatile("" : "+x"(sum) : : "memory");
  }
  EXPECT(sum == 5000050000.0 && errno == 4711);
  rest(500);
}

static void load(void) {
  void* plugin = dlopen(plugin_path, RTLD_NOW);
  EXPECT(plugin != NULL);
  char* (*copy)(const char*) = dlsym(plugin, "plugin_copy");
  EXPECT(copy != NULL);
  char* text = copy("text");
  EXPECT(strcmp(text, "text") == 0);
  free(text);
  EXPECT(dlclose(plugin) == 0);
  rest(1000);
}

static void start_child(void) {
  static int round;
  const pid_t child = fork();
  if (child == 0) {
    free(strdup("child"));
    if (round % 4 == 0) execl("/bin/sh", "sh", "-c", "exit 7", NULL);
    _exit(7);
  }
  ++round;
  int status = 0;
  EXPECT(waitpid(child, &status, 0) == child && WIFEXITED(status) && WEXITSTATUS(status) == 7);
  rest(5000);
}

static void wait_for_events(void) {
  static int poller;
  if (poller == 0) poller = epoll_create1(EPOLL_CLOEXEC);
  struct epoll_event event;
  const double start = now();
  EXPECT(epoll_wait(poller, &event, 1, 5) == 0);
  EXPECT(poll(NULL, 0, 5) == 0);
  EXPECT(now() - start >= 0.010);
}

// A blocking write returns only when all is written.
static void write_pipe(void) {
  static char bytes[kTransferBytes];
  for (size_t at = 0; at < sizeof bytes; at += 4096) bytes[at] = (char)(at / 4096);
  EXPECT(write(pipe_ends[1], bytes, sizeof bytes) == sizeof bytes);
}

static void* read_pipe(void* unused) {
  static char bytes[kTransferBytes];
  for (size_t have = 0;;) {
    const ssize_t got = read(pipe_ends[0], bytes + have, sizeof bytes - have);
    EXPECT(got >= 0);
    if (got == 0) return unused;
    if ((have += got) == sizeof bytes) {
      for (size_t at = 0; at < sizeof bytes; at += 4096) EXPECT(bytes[at] == (char)(at / 4096));
      have = 0;
    }
    rest(2000);
  }
}

static void* repeat(void* step) {
  while (!is_done) ((void (*)(void))step)();
  return NULL;
}

int main(int count, char** arguments) {
  void (*steps[])(void) = {allocate, allocate, compute, load, start_child, wait_for_events, write_pipe};
  enum { kSteps = sizeof steps / sizeof *steps };
  EXPECT(count == 2 && pipe(pipe_ends) == 0);
  plugin_path = arguments[1];
  pthread_t threads[kSteps];
  pthread_t reader;
  pthread_create(&reader, NULL, read_pipe, NULL);
  for (int number = 0; number < kSteps; ++number) pthread_create(&threads[number], NULL, repeat, steps[number]);
  puts("ready");
  fflush(stdout);
  char byte;
  EXPECT(read(STDIN_FILENO, &byte, 1) == 0);
  is_done = 1;
  for (int number = 0; number < kSteps; ++number)
    printf("thread %d: %d\n", number, pthread_join(threads[number], NULL));
  close(pipe_ends[1]);
  printf("reader: %d\n", pthread_join(reader, NULL));
}
