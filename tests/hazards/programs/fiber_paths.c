// Fibers allocate through chains of calls that differ in single frames, and the size spells the chain. Each new fiber's
// stack overlaps that of an earlier one, which is unmapped by then.
#include <alloca.h>
#include <sys/mman.h>
#include <ucontext.h>

#include "zoo.h"

#pragma GCC diagnostic ignored "-Wclobbered"

enum { kFibers = 4, kRounds = 50, kTurns = 40, kLevels = 6, kRoom = 1 << 18, kStackBytes = 1 << 16 };

static ucontext_t scheduler;
static ucontext_t fibers[kFibers];
static int current;
static unsigned seed = 1;

static void next_level(int level, int path);

SITE void zero(int level, int path) {
  volatile char frame[1400];
  frame[0] = 0;
  next_level(level + 1, path);
  frame[1] = frame[0];
}

SITE void one(int level, int path) {
  volatile char* frame = alloca(16 + rand_r(&seed) % 3 * 2400);
  frame[0] = 0;
  next_level(level + 1, path);
  frame[1] = frame[0];
}

__attribute__((always_inline)) static inline void next_level(int level, int path) {
  if (level < kLevels) {
    (path >> level & 1 ? one : zero)(level, path);
    return;
  }
  free(malloc(path + 1));
  if (rand_r(&seed) % 4 == 0) swapcontext(&fibers[current], &scheduler);
  free(malloc(path + 1));
}

SITE void fiber_main(void) {
  for (int path = 0;; path ^= 1 << rand_r(&seed) % kLevels) next_level(0, path);
}

int main(void) {
  char* room = mmap(NULL, (size_t)kFibers * kRoom, PROT_NONE, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0);
  CHECK(room != MAP_FAILED);
  for (int round = 0; round < kRounds; ++round) {
    for (size_t i = 0; i < kFibers; ++i) {
      char* stack = room + i * kRoom + (size_t)(1 + rand_r(&seed) % 4) * 4096;
      CHECK(mprotect(stack, kStackBytes, PROT_READ | PROT_WRITE) == 0 && getcontext(&fibers[i]) == 0);
      fibers[i].uc_stack = (stack_t){.ss_sp = stack, .ss_size = kStackBytes};
      makecontext(&fibers[i], fiber_main, 0);
    }
    for (int turn = 0; turn < kTurns; ++turn) {
      current = rand_r(&seed) % kFibers;
      swapcontext(&scheduler, &fibers[current]);
    }
    CHECK(mprotect(room, (size_t)kFibers * kRoom, PROT_NONE) == 0);
  }
}
