// Fibers whose frames lie more than a page from their callers'.
//
//   far_callers large   Frames with large buffers.
//   far_callers moved   A frame that moves to another stack by an array's length, and whose first stack then goes away.
#include <string.h>
#include <sys/mman.h>
#include <ucontext.h>

#include "zoo.h"

enum { kStackBytes = 1 << 18, kPairs = 2000 };

static ucontext_t scheduler;
static ucontext_t fiber;
static char* stacks;

SITE void allocate(void) {
  for (int pair = 0; pair < kPairs; ++pair) free(malloc(10));
}

#define WITH_BUFFER(name, bytes, callee)             \
  SITE void name(void) {                             \
    char buffer[bytes];                              \
    __asm__ volatile("" : : "r"(buffer) : "memory"); \
    callee();                                        \
  }
WITH_BUFFER(with_page, 4200, allocate)
WITH_BUFFER(with_pages, 13000, with_page)
WITH_BUFFER(with_many_pages, 150000, with_pages)

SITE void on_second_stack(void) {
  for (;;) {
    allocate();
    swapcontext(&fiber, &scheduler);
  }
}

SITE void move_down(void) {
  volatile char buffer[20000];
  buffer[0] = 0;
  volatile char gap[(char*)__builtin_frame_address(0) - (stacks + kStackBytes)];
  gap[0] = buffer[0];
  on_second_stack();
  buffer[1] = gap[0];
}

int main(int count, char** words) {
  CHECK(count == 2);
  const int moves = strcmp(words[1], "moved") == 0;
  stacks = mmap(NULL, 2 * (size_t)kStackBytes, PROT_READ | PROT_WRITE, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0);
  CHECK(stacks != MAP_FAILED && getcontext(&fiber) == 0);
  fiber.uc_stack = (stack_t){.ss_sp = stacks + kStackBytes, .ss_size = kStackBytes};
  fiber.uc_link = &scheduler;
  makecontext(&fiber, moves ? move_down : with_many_pages, 0);
  swapcontext(&scheduler, &fiber);
  if (!moves) return 0;
  CHECK(mprotect(stacks + kStackBytes, kStackBytes, PROT_NONE) == 0);
  swapcontext(&scheduler, &fiber);
}
