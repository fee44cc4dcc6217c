// Makes a profile that is large in one dimension. Each site keeps a block, loses one, frees one and makes a call.
// usage: dimensions stacks|lines|depth|threads|processes COUNT
// Then it prints its pid, and waits for the end of its input. commands.py writes lines.h, which has fill_lines().
#include <pthread.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/wait.h>
#include <unistd.h>

static void* g_kept;

static void keep(void** list, void** block) {
  *block = *list;
  *list = block;
}

#define KEEP(list) keep(&(list), malloc(32))

#include "lines.h"

static void use_heap(void) {
  KEEP(g_kept);
  void* volatile block = malloc(40);
  block = malloc(48);
  free(block);
  getpid();
}

// `count` stacks, which end in one function.
static void branch(long count) {
  if (count == 1) {
    use_heap();
    return;
  }
  branch(count / 2);
  branch(count - count / 2);
}

static void descend(long depth) {
  use_heap();
  if (depth > 1) descend(depth - 1);
}

static void* work(void* unused) {
  branch(8);
  return unused;
}

static void start_threads(long count) {
  for (pthread_t thread; count > 0; --count) {
    if (pthread_create(&thread, NULL, work, NULL) != 0 || pthread_join(thread, NULL) != 0) abort();
  }
}

static void start_processes(long count) {
  for (; count > 0; --count) {
    if (fork() == 0) {
      work(NULL);
      _exit(0);
    }
    if (wait(NULL) < 0) abort();
  }
}

int main(int count, char** words) {
  if (count != 3) return 2;
  const long size = atol(words[2]);
  if (strcmp(words[1], "stacks") == 0) branch(size);
  if (strcmp(words[1], "depth") == 0) descend(size);
  if (strcmp(words[1], "threads") == 0) start_threads(size);
  if (strcmp(words[1], "processes") == 0) start_processes(size);
  if (strcmp(words[1], "lines") == 0) fill_lines(size);
  dprintf(1, "%d\n", getpid());
  char byte;
  return (int)read(0, &byte, 1);
}
