// An allocator linked into the program, which comes before any preloaded one. Like Chromium's, it starts before any
// library's constructor, calls libc while it does, and cannot be entered again meanwhile.
#include "zoo.h"

static _Alignas(16) char arena[1 << 22];
static size_t used;
static volatile enum { kCold, kStarting, kReady } state;

void* malloc(size_t size) {
  CHECK(state != kStarting);
  if (state == kCold) {
    state = kStarting;
    getpid();
    state = kReady;
  }
  return arena + __atomic_fetch_add(&used, (size + 31) & ~15ul, __ATOMIC_RELAXED);
}

void free(void* block) { (void)block; }
void* calloc(size_t count, size_t size) { return malloc(count * size); }
void* realloc(void* block, size_t size) { return block ? memmove(malloc(size), block, size) : malloc(size); }

static void preinit(void) { CHECK(malloc(1)); }
__attribute__((section(".preinit_array"), used)) static void (*const preinit_entry)(void) = preinit;

int main(void) { puts(strdup("own allocator")); }
