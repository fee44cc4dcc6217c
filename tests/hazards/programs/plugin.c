// A plug-in. NAME is its allocating function, and FRAME_BYTES varies that function's unwind rule but not its length.
#include "zoo.h"

#ifndef NAME
#define NAME in_plugin
#endif
#ifndef FRAME_BYTES
#define FRAME_BYTES 256
#endif

SITE void NAME(void) {
  char scratch[FRAME_BYTES];
  memset(scratch, 0x5a, sizeof scratch);
  free(malloc(70));
  free(realloc(calloc(1, 70), 70));
  CHECK(malloc(70) && getpid());
}

#ifdef NEEDS_OWN_COPY
const char* own_copy(void);
#endif

SITE void run_plugin(void) {
  NAME();
#ifdef NEEDS_OWN_COPY
  puts(own_copy());
#endif
}
