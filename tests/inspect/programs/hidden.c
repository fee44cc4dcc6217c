// Takes memory in bulk. With -DOWN_MALLOC or `sbrk` it is an allocator; without, a program that merely maps.
#include <sys/mman.h>

#include "support.h"

static void* map(size_t bytes) {
  return memset(mmap(NULL, bytes, PROT_READ | PROT_WRITE, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0), 1, bytes);
}

#ifdef OWN_MALLOC
__attribute__((visibility("hidden"), noipa)) void* malloc(size_t size) { return map(size + (1 << 20)); }
#endif

static void allocates(void) { USE(malloc(1000)); }
static void moves_break(void) { USE(sbrk(1 << 20)); }

static void maps(void) {
  puts("This program could be built with jemalloc, mimalloc or tcmalloc.");
  for (size_t bytes = 4096; bytes <= 4 << 20; bytes *= 2) USE(map(bytes));
}

MAIN(SCENARIO(allocates), SCENARIO(moves_break), SCENARIO(maps))
