// Allocates under code that has no unwind table and leaves rubbish in the frame pointer, both in the program and
// copied to anonymous memory as a JIT compiler's would be.
#include <sys/mman.h>

#include "zoo.h"

typedef void Trampoline(void (*callee)(void), uintptr_t frame_pointer);
__attribute__((visibility("hidden"))) extern char bare[], bare_end[];

#if defined(__x86_64__)
__asm__(".text; bare: push %rbp; mov %rsi, %rbp; call *%rdi; pop %rbp; ret; bare_end:");
#else
__asm__(
    ".text; .p2align 2; bare: stp x29, x30, [sp, -16]!; mov x29, x1; blr x0; ldp x29, x30, [sp], 16; ret; bare_end:");
#endif

BATCH(under_bare_code)

SITE void callee(void) { under_bare_code(2, 45, 1); }

static void* try_all(void* code) {
  char* hole = mmap(NULL, 1 << 16, PROT_NONE, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0);
  uintptr_t loop[2] = {(uintptr_t)loop, (uintptr_t)code + 6};
  const uintptr_t here = (uintptr_t)loop;
  const uintptr_t rubbish[] = {0,    1,        (uintptr_t)hole,  -(uintptr_t)8,
                               here, here + 1, here + (1 << 20), here + (64 << 20)};
  for (int i = 0; i < 8; ++i) ((Trampoline*)code)(callee, rubbish[i]);
  return NULL;
}

int main(void) {
  char* copy = mmap(NULL, 4096, PROT_READ | PROT_WRITE | PROT_EXEC, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0);
  memcpy(copy, bare, bare_end - bare);
  __builtin___clear_cache(copy, copy + 4096);
  try_all(bare);
  try_all(copy);
  join(start_thread(try_all, bare));
  join(start_thread(try_all, copy));
}
