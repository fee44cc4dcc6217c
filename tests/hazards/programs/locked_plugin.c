// Allocates under the loader's lock, and has thread-local storage that the loader allocates on first use.
#include "zoo.h"

BATCH(in_constructor)
BATCH(in_constructors_thread)
BATCH(in_destructor)

static __thread volatile char storage[70000];

static void* helper(void* unused) {
  in_constructors_thread(1, 31, 0);
  return unused;
}

// Waits, with the lock held, for a new thread's first allocation.
__attribute__((constructor)) static void start(void) {
  in_constructor(1, 30, 0);
  join(start_thread(helper, NULL));
}

__attribute__((destructor)) static void end(void) { in_destructor(1, 32, 0); }

SITE void touch_storage(void) { storage[0] = 1; }
