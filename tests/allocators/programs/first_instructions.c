// The rest of first_instructions.S, and its caller.
#include "workload.h"

static _Alignas(16) char arena[1 << 20];
static size_t used;

void* next_malloc(size_t size) { return arena + __atomic_fetch_add(&used, (size + 31) & ~15ul, __ATOMIC_RELAXED); }
void next_free(void* block) { *(volatile char*)block = 0; }

BATCH(load)

static void work(void) {
  load(10, 32, 2);
  scrub_stack();
  puts("done");
}

WORKLOAD(work)
