// One thread is in the middle of a fork, whose handler waits for a lock that the other holds until the input ends.
#include <pthread.h>
#include <stdatomic.h>
#include <stdio.h>
#include <sys/wait.h>
#include <unistd.h>

static pthread_mutex_t lock = PTHREAD_MUTEX_INITIALIZER;
static atomic_int is_forking;

static void before_fork(void) {
  is_forking = 1;
  pthread_mutex_lock(&lock);
}

static void* fork_once(void* unused) {
  if (fork() == 0) _exit(0);
  wait(NULL);
  return unused;
}

int main(void) {
  pthread_atfork(before_fork, NULL, NULL);
  pthread_mutex_lock(&lock);
  pthread_t thread;
  pthread_create(&thread, NULL, fork_once, NULL);
  while (!is_forking) usleep(1000);
  puts("ready");
  fflush(stdout);
  for (char byte = 0; read(0, &byte, 1) > 0;) {
  }
  pthread_mutex_unlock(&lock);
  return pthread_join(thread, NULL);
}
