// Threads free and move one another's blocks, so with one arena an address is reused at once in another thread.
#include <stdatomic.h>

#include "zoo.h"

enum { kThreads = 4, kRounds = 50000 };
static _Atomic(void*) mailbox;

SITE void* fresh(void) { return malloc(48); }
SITE void* moved(void* block) { return realloc(block, 400); }

SITE void* trade(void* unused) {
  for (int i = 0; i < kRounds; ++i) {
    free(atomic_exchange(&mailbox, fresh()));
    free(moved(atomic_exchange(&mailbox, fresh())));
  }
  return unused;
}

int main(void) {
  pthread_t threads[kThreads];
  mailbox = fresh();
  for (int i = 0; i < kThreads; ++i) threads[i] = start_thread(trade, NULL);
  for (int i = 0; i < kThreads; ++i) join(threads[i]);
}
