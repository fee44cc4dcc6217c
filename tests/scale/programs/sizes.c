// Blocks far below, near and far above the gap between samples. It keeps every other one that is not tiny.
#include <stdlib.h>

#define ALLOCATE(name, size, count)                      \
  __attribute__((noinline)) static void name(void) {     \
    for (long number = 0; number < (count); ++number) {  \
      void* volatile block = malloc(size);               \
      if (number % 2 == 0 || (size) < 4096) free(block); \
    }                                                    \
  }

ALLOCATE(tiny, 16, 200000000)
ALLOCATE(near, 400000, 8000)
ALLOCATE(huge, 16 << 20, 100)

int main(void) {
  tiny();
  near();
  huge();
}
