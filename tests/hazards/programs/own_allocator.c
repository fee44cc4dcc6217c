// An allocator linked into the program, which comes before any preloaded one.
#include "zoo.h"

static _Alignas(16) char arena[1 << 22];
static size_t used;

void* malloc(size_t size) { return arena + __atomic_fetch_add(&used, (size + 31) & ~15ul, __ATOMIC_RELAXED); }
void free(void* block) { (void)block; }
void* calloc(size_t count, size_t size) { return malloc(count * size); }
void* realloc(void* block, size_t size) { return block ? memmove(malloc(size), block, size) : malloc(size); }

int main(void) { puts(strdup("own allocator")); }
