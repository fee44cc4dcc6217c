// Forks while other threads allocate, with atfork handlers that allocate too.
#include <stdatomic.h>

#include "zoo.h"

BATCH(in_background)
BATCH(in_child)
BATCH(in_childs_thread)
BATCH(in_prepare_handler)
BATCH(in_child_handler)

static atomic_int is_done;
static atomic_long rounds;

static void prepare_handler(void) { in_prepare_handler(1, 11, 0); }
static void child_handler(void) { in_child_handler(1, 12, 1); }

static void* background(void* unused) {
  for (; !is_done; ++rounds) {
    in_background(2000, 64, 0);
    usleep(100);
  }
  return unused;
}

static void* childs_thread(void* unused) {
  in_childs_thread(20, 14, 1);
  return unused;
}

int main(void) {
  CHECK(pthread_atfork(prepare_handler, NULL, child_handler) == 0);
  pthread_t threads[] = {start_thread(background, NULL), start_thread(background, NULL)};
  while (rounds == 0) usleep(100);
  for (int i = 0; i < 40; ++i) {
    pid_t child = fork();
    if (child == 0) {
      in_child(10, 13, 2);
      join(start_thread(childs_thread, NULL));
      _exit(0);
    }
    await_exit(child, 0);
  }
  is_done = 1;
  for (int i = 0; i < 2; ++i) join(threads[i]);
  printf("%ld\n", 2000 * rounds);
}
