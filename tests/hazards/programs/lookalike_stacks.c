// Successive stacks have the same depth and stack addresses and differ in one frame, which tempts an unwinder
// to reuse too much of the previous one. The size of a block spells its path in binary.
#include <alloca.h>

#include "zoo.h"

enum { kLevels = 6 };
typedef void Step(int level, unsigned path);
static Step* const steps[2];

#define STEP(name)                               \
  SITE void name(int level, unsigned path) {     \
    if (level == kLevels) {                      \
      free(malloc(path + 1));                    \
    } else {                                     \
      steps[path >> level & 1](level + 1, path); \
    }                                            \
  }
STEP(zero)
STEP(one)
static Step* const steps[2] = {zero, one};

SITE void with_alloca(size_t size, unsigned path) {
  volatile char* scratch = alloca(size);
  scratch[0] = 0;
  steps[path & 1](1, path);
}

int main(void) {
  for (unsigned i = 0; i < 2u << kLevels; ++i) with_alloca(i >> kLevels ? 16 * i : 16, (i ^ i >> 1) % (1 << kLevels));
}
