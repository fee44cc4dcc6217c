// A malloc with a free list for each size, in an array. It calls nothing, so a compiler knows which registers it leaves
// alone. OWN_ENTRY gives the attributes of its entry points.
#include <errno.h>
#include <stddef.h>
#include <stdint.h>

#ifndef OWN_ENTRY
#define OWN_ENTRY __attribute__((noinline))
#endif

static _Alignas(16) char arena[32 << 20];
static size_t arena_used;
static void* free_lists[32];
static char arena_lock;

// Before each block.
struct header {
  void* start;
  size_t order;
};

static inline __attribute__((always_inline)) void* take(size_t size, size_t alignment) {
  if (size > sizeof arena) return NULL;
  const size_t order = 64 - __builtin_clzl(size + alignment);
  while (__atomic_test_and_set(&arena_lock, __ATOMIC_ACQUIRE)) {
  }
  char* start = free_lists[order];
  if (start) {
    free_lists[order] = *(void**)start;
  } else if (arena_used + (1ul << order) <= sizeof arena) {
    start = arena + arena_used;
    arena_used += 1ul << order;
  }
  __atomic_clear(&arena_lock, __ATOMIC_RELEASE);
  if (!start) return NULL;
  struct header* block = (struct header*)(((uintptr_t)start + alignment) & -alignment);
  block[-1] = (struct header){start, order};
  return block;
}

OWN_ENTRY void* malloc(size_t size) {
  void* block = take(size, 16);
#ifndef NO_ERRNO
  if (!block) errno = ENOMEM;
#endif
  return block;
}

OWN_ENTRY void free(void* block) {
  if (!block) return;
  const struct header header = ((struct header*)block)[-1];
  while (__atomic_test_and_set(&arena_lock, __ATOMIC_ACQUIRE)) {
  }
  *(void**)header.start = free_lists[header.order];
  free_lists[header.order] = header.start;
  __atomic_clear(&arena_lock, __ATOMIC_RELEASE);
}

OWN_ENTRY void* memalign(size_t alignment, size_t size) { return take(size, alignment < 16 ? 16 : alignment); }
OWN_ENTRY void* aligned_alloc(size_t alignment, size_t size) { return memalign(alignment, size); }

OWN_ENTRY int posix_memalign(void** block, size_t alignment, size_t size) {
  return (*block = memalign(alignment, size)) ? 0 : ENOMEM;
}

OWN_ENTRY void* calloc(size_t count, size_t size) {
  volatile char* block = malloc(count * size);
  for (size_t at = 0; block && at < count * size; ++at) block[at] = 0;
  return (void*)block;
}

OWN_ENTRY void* realloc(void* old, size_t size) {
  volatile char* block = malloc(size);
  if (!block || !old) return (void*)block;
  const struct header header = ((struct header*)old)[-1];
  const size_t room = (char*)header.start + (1ul << header.order) - (char*)old;
  for (size_t at = 0; at < size && at < room; ++at) block[at] = ((char*)old)[at];
  free(old);
  return (void*)block;
}
