// Loses ten blocks of 100 bytes under `lose`, and keeps three of 50 under `keep`. It needs nothing but libc.
// With -DTHREAD, a second thread holds a block on its stack at the exit. An argument is a number of MiB to reserve.
#include <pthread.h>
#include <stdlib.h>
#include <sys/mman.h>
#include <unistd.h>

void* volatile kept[3];
void* volatile latest;

__attribute__((noinline)) void lose(void) {
  for (int i = 0; i < 10; ++i) latest = malloc(100);
  latest = NULL;
}

__attribute__((noinline)) void keep(void) {
  for (int i = 0; i < 3; ++i) kept[i] = malloc(50);
}

#ifdef THREAD
static pthread_barrier_t is_holding;

void* hold(void* unused) {
  void* volatile block = malloc(70);
  pthread_barrier_wait(&is_holding);
  while (block != NULL) pause();
  return unused;
}
#endif

int main(int count, char** words) {
  lose();
  keep();
#ifdef THREAD
  pthread_t thread;
  pthread_barrier_init(&is_holding, NULL, 2);
  if (pthread_create(&thread, NULL, hold, NULL) != 0) return 1;
  pthread_barrier_wait(&is_holding);
#endif
  if (count > 1) {
    char* sparse = mmap(NULL, (size_t)atoi(words[1]) << 20, PROT_READ | PROT_WRITE, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0);
    sparse[0] = 1;
  }
  return 0;
}
