// Lines that are reached through many stacks, behind wrappers, and with blocks of known sizes and lifetimes.
#include <stdio.h>
#include <stdlib.h>
#include <unistd.h>

#define APART __attribute__((noinline))

static void* kept[8192];
static size_t kept_count;
static void* volatile passing;

APART static void* fetch_memory(size_t size) { return malloc(size); }  // fetch
APART void* xmalloc(size_t size) { return fetch_memory(size); }
APART void* safe_calloc(size_t size) { return calloc(1, size); }
APART void* refill(size_t size) { return malloc(size); }  // refill
APART void* get_buffer(size_t size) { return refill(size); }

APART static void leaf(void) { kept[kept_count++] = malloc(1000); }  // leaf

APART static void descend(int depth) {
  if (depth == 0) return leaf();  // bottom
  descend(depth - 1);             // left
  descend(depth - 1);             // right
}

APART static void remember(size_t size) { kept[kept_count++] = malloc(size); }  // remember
APART static void on_request(void) { remember(30000); }                         // request
APART static void on_timer(void) { remember(10000); }                           // timer

APART static void two_lines(void) {
  kept[kept_count++] = malloc(700);  // first
  kept[kept_count++] = malloc(800);  // second
}

APART static void use_wrappers(void) {
  kept[kept_count++] = xmalloc(2001);      // known
  kept[kept_count++] = safe_calloc(2002);  // likely
  kept[kept_count++] = get_buffer(2003);   // named
}

APART static void grow_by_realloc(void) {
  for (int chain = 0; chain < 10; ++chain) {
    char* text = NULL;
    for (size_t size = 16; size <= 32768; size += 16) text = realloc(text, size);  // grow
    free(text);
  }
}

APART static void scratch(void) {
  for (int round = 0; round < 100000; ++round) free(passing = malloc(round % 4 == 0 ? 4000 : 48));  // scratch
}

APART static void hold_a_while(void) {
  void* block = malloc(4242);  // slow
  usleep(250000);
  free(block);
}

// The test stops the collector from the first line of input until "done".
APART static int hold_while_unwatched(void) {
  // Too few to fill a ring, and enough for the thread to stop stamping each event.
  for (int round = 0; round < 500; ++round) free(passing = malloc(1));
  if (puts("ready") < 0 || fflush(stdout) != 0 || getchar() < 0) return 1;
  hold_a_while();
  return puts("done") < 0 || fflush(stdout) != 0 || getchar() != EOF;
}

int main(int count, char** words) {
  (void)words;
  if (count > 1) return hold_while_unwatched();
  descend(10);
  on_request();
  on_timer();
  two_lines();
  use_wrappers();
  hold_a_while();
  grow_by_realloc();
  scratch();
  return 0;
}
