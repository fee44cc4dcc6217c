// Does one step for each line of its input, and then prints "done". It ends with its input.
//   cache N    keeps N blocks of 1,000 bytes, from one line that is reached by two callers, three to one
//   churn      from now on, a thread allocates and frees all the time. With `scatter`, from 131,072 stacks
//   fill N     keeps N MiB in large blocks, and touches them
//   small N    keeps N blocks of 24 bytes in a list
//   child      forks a child that keeps 3 MiB and waits for its parent's end
//   odd        allocates from a file whose name holds terminal escapes
#include <pthread.h>
#include <signal.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/prctl.h>
#include <unistd.h>

#define STEP __attribute__((noinline, noipa))

struct Link {
  struct Link* next;
};
struct Link* g_cache;
struct Link* g_buffers;

static inline __attribute__((always_inline)) void keep(struct Link** list, struct Link* block) {
  block->next = *list;
  *list = block;
}

STEP void load_settings(void) { keep(&g_cache, malloc(2 << 20)); }
STEP void add_to_cache(void) { keep(&g_cache, malloc(1000)); }
STEP void serve_search(void) { add_to_cache(); }
STEP void serve_login(void) { add_to_cache(); }
STEP void add_small(void) { keep(&g_cache, malloc(24)); }
STEP void add_buffer(void) { keep(&g_buffers, memset(malloc(1 << 20), 1, 1 << 20)); }
STEP void work_in_child(void) { keep(&g_buffers, malloc(3 << 20)); }

#line 1 "odd\033]0;title\007\033[2J\346\274\242\377.c"
STEP void allocate_oddly(void) { keep(&g_cache, malloc(5 << 20)); }
#line 40 "grower.c"

STEP void* churn(void* unused) {
  for (;; usleep(200)) free(malloc(10));
  return unused;
}

STEP void often(void) { free(malloc(10)); }
STEP void seldom(void) { free(malloc(10)); }

// Each bit of the path picks one of two calls, so that every path is a stack of its own.
STEP void descend(unsigned path, int depth) {
  if (depth == 0) {
    rand() % 4 == 0 ? seldom() : often();
  } else if (path & 1) {
    descend(path >> 1, depth - 1);
    __asm__ volatile("nop");
  } else {
    descend(path >> 1, depth - 1);
  }
}

STEP void* scatter(void* unused) {
  for (unsigned path = 0;; ++path) {
    descend(path, 16);
    if (path % 200 == 0) usleep(1000);
  }
  return unused;
}

static void start_child(void) {
  if (fork() != 0) return;
  prctl(PR_SET_PDEATHSIG, SIGKILL);
  work_in_child();
  for (;;) pause();
}

int main(void) {
  setvbuf(stdout, NULL, _IONBF, 0);
  load_settings();
  char line[64];
  while (fgets(line, sizeof line, stdin) != NULL) {
    char verb[16] = "";
    long count = 0;
    sscanf(line, "%15s %ld", verb, &count);
    pthread_t thread;
    if (strcmp(verb, "churn") == 0) pthread_create(&thread, NULL, churn, NULL);
    if (strcmp(verb, "scatter") == 0) pthread_create(&thread, NULL, scatter, NULL);
    if (strcmp(verb, "child") == 0) start_child();
    if (strcmp(verb, "odd") == 0) allocate_oddly();
    for (long done = 0; done < count; ++done) {
      if (strcmp(verb, "cache") == 0) done % 4 == 0 ? serve_login() : serve_search();
      if (strcmp(verb, "fill") == 0) add_buffer();
      if (strcmp(verb, "small") == 0) add_small();
    }
    puts("done");
  }
}
