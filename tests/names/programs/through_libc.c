// Allocates in libc, under a function whose name only the debug information has.
#include <string.h>

#ifndef HELPER
#define HELPER helper
#endif

// Names that are long enough for their section to be worth keeping in the cache.
#define JOIN(left, right) left##right
#define TWICE(name) JOIN(name, name)
#define TIMES_16(name) TWICE(TWICE(TWICE(TWICE(name))))
#define TIMES_256(name) TIMES_16(TIMES_16(name))
int TIMES_256(TIMES_256(abc));

char* volatile kept;

static inline __attribute__((always_inline)) void HELPER(const char* text) { kept = strdup(text); }

int main(int argc, char** argv) {
  HELPER(argv[argc - 1]);
  return 0;
}
