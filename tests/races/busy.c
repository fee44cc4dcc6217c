// Threads allocate and children come and go until standard input ends. It then leaks one block of 777 bytes.
#include <pthread.h>
#include <stdatomic.h>
#include <stdio.h>
#include <stdlib.h>
#include <sys/wait.h>
#include <unistd.h>

static atomic_int is_done;

static void* allocate(void* unused) {
  while (!is_done) {
    for (int size = 1; size < 50; ++size) free(malloc(size));
    usleep(2000);
  }
  return unused;
}

static void* start_children(void* unused) {
  for (int number = 0; !is_done; ++number) {
    if (fork() == 0) {
      if (number % 2 == 0) execlp("true", "true", NULL);
      free(malloc(10));
      exit(0);
    }
    wait(NULL);
    usleep(50000);
  }
  return unused;
}

static void* leak(void* unused) {
  if (malloc(777) == NULL) abort();
  return unused;
}

int main(void) {
  void* (*const jobs[])(void*) = {allocate, allocate, start_children};
  pthread_t threads[3];
  for (int number = 0; number < 3; ++number) pthread_create(&threads[number], NULL, jobs[number], NULL);
  dprintf(STDOUT_FILENO, "%d\n", getpid());
  while (getchar() != EOF) continue;
  is_done = 1;
  for (int number = 0; number < 3; ++number) pthread_join(threads[number], NULL);
  pthread_create(&threads[0], NULL, leak, NULL);
  pthread_join(threads[0], NULL);
}
