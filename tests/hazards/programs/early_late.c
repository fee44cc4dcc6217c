// Allocates at each stage of a program's start and end.
#include "zoo.h"

void use_library(void);

BATCH(in_constructor)
BATCH(in_destructor)
BATCH(in_exit_handler)

#ifdef PREINIT
// Runs before libc's own constructor has set `environ`.
BATCH(in_preinit)
static void preinit(void) { in_preinit(3, 20, 1); }
__attribute__((section(".preinit_array"), used)) static void (*const preinit_entry)(void) = preinit;
#endif

__attribute__((constructor)) static void start(void) { in_constructor(3, 21, 1); }
__attribute__((destructor)) static void end(void) { in_destructor(3, 22, 1); }
static void exit_handler(void) { in_exit_handler(3, 23, 1); }

int main(void) {
  use_library();
  return atexit(exit_handler);
}
