// Switches between fibers whose stacks lie between faulting pages, and are unmapped when they end.
#include <sys/mman.h>
#include <ucontext.h>

#include "zoo.h"

#pragma GCC diagnostic ignored "-Wclobbered"

enum { kFibers = 3, kStackBytes = 1 << 16, kTurns = 5 };

BATCH(in_fiber)
BATCH(in_scheduler)

static ucontext_t scheduler;
static ucontext_t fibers[kFibers];

SITE void fiber_main(int index) {
  for (;;) {
    in_fiber(2, 80, 1);
    swapcontext(&fibers[index], &scheduler);
  }
}

SITE void run_fibers(void) {
  for (int i = 0; i < kFibers; ++i) {
    char* stack = (char*)mmap(NULL, 3 * kStackBytes, PROT_NONE, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0) + kStackBytes;
    CHECK(mprotect(stack, kStackBytes, PROT_READ | PROT_WRITE) == 0 && getcontext(&fibers[i]) == 0);
    memset(stack, 0x41, kStackBytes);
    fibers[i].uc_stack = (stack_t){.ss_sp = stack, .ss_size = kStackBytes};
    makecontext(&fibers[i], (void (*)(void))fiber_main, 1, i);
  }
  for (int turn = 0; turn < kTurns * kFibers; ++turn) swapcontext(&scheduler, &fibers[turn % kFibers]);
  for (int i = 0; i < kFibers; ++i) munmap(fibers[i].uc_stack.ss_sp, kStackBytes);
}

int main(void) {
  for (int i = 0; i < 4; ++i) {
    run_fibers();
    in_scheduler(2, 81, 1);
  }
}
