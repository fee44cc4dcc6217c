// usage: slow_exit BLOCKS [destroyed | second-exit | signal]
// Exits with a heap that takes a while to scan, and a line still in stdout's buffer.
#include <stdatomic.h>
#include <sys/mman.h>
#include <sys/time.h>

#include "zoo.h"

static void* chain;
static volatile char* table;
static atomic_int has_begun_exit;
static const char* what = "";

// Untraced, the process is gone long before this thread acts.
static void* act_late(void* unused) {
  while (!has_begun_exit) usleep(1000);
  usleep(100000);
  if (is(what, "second-exit")) _exit(9);
  CHECK(write(1, "ran on\n", 7) == 7);
  table[0] = 1;
  return unused;
}

static void destroy_globals(void) {
  munmap((void*)table, 4096);
  has_begun_exit = 1;
  if (is(what, "signal")) setitimer(ITIMER_REAL, &(struct itimerval){.it_value = {0, 100000}}, NULL);
}

int main(int count, char** words) {
  if (count > 2) what = words[2];
  table = mmap(NULL, 4096, PROT_READ | PROT_WRITE, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0);
  for (long left = atol(words[1]); left > 0; --left) {
    void** block = malloc(sizeof *block);
    *block = chain;
    chain = block;
  }
  // Each page of this is read by the scan, as some block is never found.
  const size_t bytes = (size_t)atol(words[1]) * 2048;
  char* roots = mmap(NULL, bytes + 1, PROT_READ | PROT_WRITE, MAP_PRIVATE | MAP_ANONYMOUS | MAP_POPULATE, -1, 0);
  CHECK(roots != MAP_FAILED && malloc(77));
  if (count > 2 && !is(what, "signal")) start_thread(act_late, NULL);
  atexit(destroy_globals);
  printf("last words of %d\n", count > 2 ? 0 : getpid());
  return 3;
}
