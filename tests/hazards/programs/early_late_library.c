// Starts before a preloaded library does, and ends after it.
#include <dlfcn.h>

#include "zoo.h"

BATCH(in_library_constructor)
BATCH(in_library_destructor)
BATCH(in_first_exit_handler)

static void* held;

SITE void* held_to_the_end(void) { return malloc(15); }

static void first_exit_handler(void) { in_first_exit_handler(3, 13, 1); }

__attribute__((constructor)) static void start(void) {
  CHECK(atexit(first_exit_handler) == 0);
  CHECK(!dlsym(RTLD_DEFAULT, "no_such_symbol"));  // Allocates its message.
  in_library_constructor(3, 11, 1);
  held = held_to_the_end();
  CHECK(dlerror());
}

__attribute__((destructor)) static void end(void) {
  in_library_destructor(3, 12, 1);
  free(held);
}

void use_library(void) {}
