// Allocates on each kind of stack that has a proper start.
#include <pthread.h>
#include <signal.h>
#include <stdint.h>
#include <stdlib.h>
#include <ucontext.h>

void* volatile kept;
static ucontext_t scheduler;

__attribute__((constructor)) static void in_constructor(void) { kept = malloc(1); }
__attribute__((destructor)) static void in_destructor(void) { kept = malloc(2); }
static void in_handler(int number) { kept = malloc(number); }
static void* in_thread(void* unused __attribute__((unused))) { return kept = malloc(4); }
static void in_fiber(void) { kept = malloc(5); }

static void in_fiber_with_null_return(void) {
  kept = malloc(6);
  setcontext(&scheduler);
}

static void run_fiber(void (*function)(void), int has_null_return) {
  static char stack[1 << 16];
  ucontext_t fiber;
  getcontext(&fiber);
  fiber.uc_stack = (stack_t){.ss_sp = stack, .ss_size = sizeof stack};
  fiber.uc_link = &scheduler;
  makecontext(&fiber, function, 0);
#if defined(__x86_64__)
  if (has_null_return) *(uintptr_t*)fiber.uc_mcontext.gregs[REG_RSP] = 0;
#else
  if (has_null_return) fiber.uc_mcontext.regs[30] = 0;
#endif
  swapcontext(&scheduler, &fiber);
}

int main(void) {
  signal(SIGUSR1, in_handler);
  raise(SIGUSR1);
  pthread_t thread;
  pthread_create(&thread, NULL, in_thread, NULL);
  pthread_join(thread, NULL);
  run_fiber(in_fiber, 0);
  run_fiber(in_fiber_with_null_return, 1);
}
