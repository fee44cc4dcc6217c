// Allocates in two threads and ends at once, in the way that the argument names.
#include <sys/resource.h>
#include <sys/syscall.h>

#include "zoo.h"

BATCH(in_thread)
BATCH(last_words)

static pthread_barrier_t allocated;
static int* volatile nowhere;

static void* linger(void* ends) {
  in_thread(3000, 24, 5);
  pthread_barrier_wait(&allocated);
  if (!ends) pause();
  return NULL;
}

int main(int argc, char** argv) {
  CHECK(argc == 2 && setrlimit(RLIMIT_CORE, &(struct rlimit){0, 0}) == 0);
  const char* way = argv[1];
  pthread_barrier_init(&allocated, NULL, 2);
  start_thread(linger, is(way, "pthread_exit") ? argv : NULL);
  pthread_barrier_wait(&allocated);
  last_words(50000, 32, 7);
  if (is(way, "kill")) raise(SIGKILL);
  if (is(way, "segv")) *nowhere = 0;
  if (is(way, "abort")) abort();
  if (is(way, "exit")) exit(6);
  if (is(way, "_exit")) _exit(6);
  if (is(way, "_Exit")) _Exit(6);
  if (is(way, "quick_exit")) quick_exit(6);
  if (is(way, "exit_group")) syscall(SYS_exit_group, 6);
  if (is(way, "pthread_exit")) pthread_exit(NULL);
  return 1;
}
