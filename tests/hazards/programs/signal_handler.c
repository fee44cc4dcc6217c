// Allocates in a signal handler: on the thread's stack, on a small one of its own, or nested in another handler.
#include <sys/mman.h>

#include "zoo.h"

BATCH(in_handler)
BATCH(after_handler)

SITE void handler(int signal_number) {
  in_handler(2, 90, 1);
  CHECK(getpid() && signal_number);
}

SITE void outer_handler(int signal_number) { CHECK(signal_number && raise(SIGUSR1) == 0); }

SITE void interrupted(int signal_number) { CHECK(raise(signal_number) == 0); }

// What the kernel needs and one page more, above a page that faults.
static void use_small_stack(void) {
  const size_t page = getpagesize();
  const size_t size = sysconf(_SC_MINSIGSTKSZ) + 4096;
  char* area = mmap(NULL, page + size, PROT_READ | PROT_WRITE, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0);
  CHECK(mprotect(area, page, PROT_NONE) == 0);
  CHECK(sigaltstack(&(stack_t){.ss_sp = area + page, .ss_size = size}, NULL) == 0);
}

int main(int argc, char** argv) {
  CHECK(argc == 2);
  if (is(argv[1], "own_stack")) use_small_stack();
  sigaction(SIGUSR1, &(struct sigaction){.sa_handler = handler, .sa_flags = SA_ONSTACK}, NULL);
  sigaction(SIGUSR2, &(struct sigaction){.sa_handler = outer_handler}, NULL);
  for (int i = 0; i < 3; ++i) interrupted(is(argv[1], "nested") ? SIGUSR2 : SIGUSR1);
  after_handler(2, 91, 1);
}
