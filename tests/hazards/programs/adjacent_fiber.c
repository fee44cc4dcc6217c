// A fiber's stack lies right below that of a thread with no guard page, and is unmapped when the fiber has ended.
#include <sys/mman.h>
#include <ucontext.h>

#include "zoo.h"

enum { kFiberBytes = 64 << 10, kThreadBytes = 1 << 20 };

BATCH(in_thread)
BATCH(in_fiber)

static void run_fiber(void) { in_fiber(3, 10, 0); }

SITE void* run(void* fiber_stack) {
  static ucontext_t home, fiber;
  in_thread(1, 20, 0);
  CHECK(getcontext(&fiber) == 0);
  fiber.uc_stack = (stack_t){.ss_sp = fiber_stack, .ss_size = kFiberBytes};
  fiber.uc_link = &home;
  makecontext(&fiber, run_fiber, 0);
  CHECK(swapcontext(&home, &fiber) == 0 && munmap(fiber_stack, kFiberBytes) == 0);
  in_thread(1, 20, 0);
  return NULL;
}

int main(void) {
  char* pool = mmap(NULL, kFiberBytes + kThreadBytes, PROT_READ | PROT_WRITE, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0);
  pthread_attr_t attributes;
  pthread_t thread;
  CHECK(pool != MAP_FAILED && pthread_attr_init(&attributes) == 0);
  CHECK(pthread_attr_setstack(&attributes, pool + kFiberBytes, kThreadBytes) == 0);
  CHECK(pthread_create(&thread, &attributes, run, pool) == 0);
  join(thread);
}
