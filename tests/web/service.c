// A program with phases in time, threads, a forked child and many sites. It is compiled once more with SECOND_UNIT.
#include <fcntl.h>
#include <pthread.h>
#include <stdlib.h>
#include <sys/wait.h>
#include <unistd.h>

#ifdef SECOND_UNIT
#line 1 "second.c"
static void* init(void) { return malloc(2222); }
void* start_second(void) { return init(); }
#else

enum { kThreads = 16, kPuts = 100, kMiB = 1 << 20 };

void* start_second(void);
void* kept[4000];
_Atomic int kept_count;

static void* init(void) { return malloc(1111); }
void keep(size_t bytes) { kept[kept_count++] = malloc(bytes); }
void cache_put(void) { kept[kept_count++] = malloc(1000); }
void lose(void) { *(volatile char*)malloc(123456) = 1; }

// Gives a phase some width in the charts.
void rest(void) {
  for (int i = 0; i < 20; ++i, usleep(10000)) free(malloc(10));
}

void import_batch(void) {
  void* block = malloc(200 * kMiB);
  rest();
  free(block);
  rest();
}

void build_report(void) {
  void* block = malloc(100 * kMiB);
  rest();
  free(block);
  rest();
}

void* work(void* unused) {
  void* buffers[] = {malloc(kMiB), malloc(kMiB), malloc(kMiB)};
  for (int i = 0; i < kPuts; ++i) cache_put();
  for (int i = 0; i < 3; ++i) free(buffers[i]);
  return unused;
}

void serve(void) {
  pthread_t threads[kThreads];
  for (int i = 0; i < kThreads; ++i) pthread_create(&threads[i], NULL, work, NULL);
  for (int i = 0; i < kThreads; ++i) pthread_join(threads[i], NULL);
}

void branch(int depth) {
  if (depth == 0) return free(malloc(8));
  branch(depth - 1);
  branch(depth - 1);
}

int main(void) {
  kept[kept_count++] = init();
  kept[kept_count++] = start_second();
  keep(300000);
  keep(200000);
  keep(1);
  lose();
  branch(7);
  open("/no/such/file", O_RDONLY);
  serve();
  import_batch();
  build_report();
  if (fork() == 0) {
    keep(5000);
    exit(0);
  }
  wait(NULL);
}
#endif
