// Allocates in a thread, a forked child and a new program, with POSIX alone.
#include <pthread.h>
#include <stdlib.h>
#include <sys/wait.h>
#include <unistd.h>

#define BATCH(name, size)                            \
  __attribute__((noinline)) void* name(void* kept) { \
    for (int i = 0; i < 99; ++i) free(malloc(size)); \
    return kept != NULL ? kept : malloc(size);       \
  }
BATCH(in_parent, 10)
BATCH(in_thread, 20)
BATCH(in_fork, 30)
BATCH(after_exec, 40)

void* volatile nothing;

int main(int count, char** words) {
  if (count > 1) return after_exec(nothing) == NULL;
  in_parent(nothing);
  pthread_t thread;
  if (pthread_create(&thread, NULL, in_thread, NULL) != 0 || pthread_join(thread, NULL) != 0) return 1;
  if (fork() == 0) {
    in_fork(nothing);
    execl(words[0], words[0], "again", NULL);
    _exit(1);
  }
  int status = 1;
  wait(&status);
  return status != 0;
}
