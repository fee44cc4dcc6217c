// Has its own malloc, realloc and free, and uses the functions that libc builds on them.
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

__attribute__((weak)) void free_sized(void* block, size_t size);
__attribute__((weak)) void free_aligned_sized(void* block, size_t alignment, size_t size);

static _Alignas(16) char arena[1 << 22];
static size_t used = 16;
static int reallocs, frees;

__attribute__((noinline)) void* malloc(size_t size) {
  used += (size + 31) / 16 * 16;
  return arena + used - (size + 31) / 16 * 16;
}
void* calloc(size_t count, size_t size) { return malloc(count * size); }
void free(void* block) { frees += block != NULL; }
void* realloc(void* block, size_t size) {
  ++reallocs;
  return block != NULL ? memmove(malloc(size), block, size) : malloc(size);
}

int main(void) {
  reallocs = frees = 0;
  void* first = reallocarray(malloc(10), 4, 100);
  void* second = reallocarray(NULL, 4, 100);
  free_sized != NULL ? free_sized(first, 400) : free(first);
  free_aligned_sized != NULL ? free_aligned_sized(second, 16, 400) : free(second);
  printf("%d %d\n", reallocs, frees);
}
