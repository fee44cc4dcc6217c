// Every order of a few kinds of frame that the usual rule of unwinding does not fit, each twice over. The size of a
// block spells its path, with a digit for each level.
#include <alloca.h>
#include <signal.h>

#include "zoo.h"

enum { kLevels = 3, kKinds = 7, kLargeBytes = 300000 };
typedef void Step(unsigned rest);
static Step* const steps[kKinds];
static volatile size_t size;

// `rest` has the digits that are still to be taken, under a leading 1.
SITE void go_on(unsigned rest) {
  if (rest == 1) {
    free(malloc(size));
  } else {
    steps[rest % kKinds](rest / kKinds);
  }
}

SITE void plain(unsigned rest) { go_on(rest); }

SITE void large(unsigned rest) {
  volatile char buffer[kLargeBytes];
  buffer[rest] = 0;
  go_on(rest + buffer[rest]);
}

SITE void large_and_growing(unsigned rest) {
  volatile char buffer[kLargeBytes];
  volatile char* more = alloca(size);
  buffer[rest] = more[0] = 0;
  go_on(rest + buffer[rest]);
}

SITE void large_and_aligned(unsigned rest) {
  _Alignas(256) volatile char buffer[kLargeBytes];
  buffer[rest] = 0;
  go_on(rest + buffer[rest]);
}

static volatile unsigned rest_for_handler;
SITE void handler(int signal) { go_on(rest_for_handler + signal - SIGUSR1); }
SITE void signalled(unsigned rest) {
  rest_for_handler = rest;
  raise(SIGUSR1);
}

// musl has no tables that would keep %rbx right through its frames, so a stack is marked as cut there.
#if defined(__x86_64__) && defined(__GLIBC__)
Step by_register, by_expression;
// As Intel's compiler aligns the stack, and as OCaml calls C. Both change %rbx, which a caller of the first kind needs.
__asm__(
    ".text\n"
    ".type by_register, @function\n"
    "by_register: .cfi_startproc\n"
    "push %rbx; .cfi_def_cfa_offset 16; .cfi_offset rbx, -16\n"
    "mov %rsp, %rbx; .cfi_def_cfa_register rbx\n"
    "and $-64, %rsp; call go_on; mov %rbx, %rsp\n"
    "pop %rbx; .cfi_def_cfa rsp, 8\n"
    "ret; .cfi_endproc; .size by_register, . - by_register\n"
    ".type by_expression, @function\n"
    "by_expression: .cfi_startproc\n"
    "push %rbx; .cfi_def_cfa_offset 16; .cfi_offset rbx, -16\n"
    "lea 16(%rsp), %rax; and $-64, %rsp; push %rax; push %rax; xor %ebx, %ebx\n"
    ".cfi_escape 0x0f, 3, 0x77, 0, 0x06\n"  // The CFA is the word at %rsp.
    "call go_on; pop %rax; lea -16(%rax), %rsp; .cfi_def_cfa rsp, 16\n"
    "pop %rbx; .cfi_def_cfa_offset 8\n"
    "ret; .cfi_endproc; .size by_expression, . - by_expression\n");
#else
SITE void by_register(unsigned rest) { go_on(rest); }
SITE void by_expression(unsigned rest) { go_on(rest); }
#endif

static Step* const steps[kKinds] = {plain,     large,       large_and_growing, large_and_aligned,
                                    signalled, by_register, by_expression};

int main(void) {
  sigaction(SIGUSR1, &(struct sigaction){.sa_handler = handler, .sa_flags = SA_NODEFER}, NULL);
  unsigned paths = 1;
  for (int level = 0; level < kLevels; ++level) paths *= kKinds;
  // In the second round, successive stacks share their outer frames.
  for (unsigned at = 0; at < 2 * paths; ++at) {
    unsigned path = at % paths;
    if (at >= paths) path = path % kKinds * kKinds * kKinds + path / kKinds % kKinds * kKinds + path / kKinds / kKinds;
    size = path + 1;
    go_on(paths + path);
  }
}
