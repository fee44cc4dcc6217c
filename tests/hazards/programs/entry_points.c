// Calls each allocation function twice and frees one block, then makes each fail.
#include <malloc.h>

#include "zoo.h"

// C23's, which only newer libraries have.
void free_sized(void* block, size_t size) __attribute__((weak));
void free_aligned_sized(void* block, size_t alignment, size_t size) __attribute__((weak));

#define TWICE(name, alignment, call)                       \
  SITE void via_##name(void) {                             \
    for (int i = 0; i < 2; ++i) {                          \
      void* block = NULL;                                  \
      call;                                                \
      CHECK(block && (uintptr_t)block % (alignment) == 0); \
      if (i == 0) free(block);                             \
    }                                                      \
  }

TWICE(malloc, 16, block = malloc(101))
TWICE(empty_malloc, 1, block = malloc(0))
TWICE(calloc, 16, block = calloc(3, 34); CHECK(((char*)block)[101] == 0))
TWICE(realloc, 16, block = realloc(NULL, 103))
TWICE(reallocarray, 16, block = reallocarray(NULL, 4, 26))
TWICE(posix_memalign, 64, CHECK(posix_memalign(&block, 64, 105) == 0))
TWICE(aligned_alloc, 128, block = aligned_alloc(128, 256))
TWICE(memalign, 256, block = memalign(256, 107))
TWICE(valloc, 4096, block = valloc(108))
TWICE(strdup, 1, block = strdup("ten bytes"))
#ifdef __GLIBC__
TWICE(pvalloc, 4096, block = pvalloc(109))
#endif

SITE void via_sized_frees(void) {
  void* plain = malloc(64);
  void* aligned = aligned_alloc(64, 64);
  free_sized ? free_sized(plain, 64) : free(plain);
  free_aligned_sized ? free_aligned_sized(aligned, 64, 64) : free(aligned);
}

SITE void failing(size_t huge) {
  void* untouched = &huge;
  CHECK(!malloc(huge) && !calloc(huge, 8) && !realloc(NULL, huge) && !reallocarray(NULL, huge, 8));
  CHECK(!aligned_alloc(64, huge) && !memalign(64, huge) && !valloc(huge));
  CHECK(posix_memalign(&untouched, 3, 8) == EINVAL && posix_memalign(&untouched, 64, huge) == ENOMEM);
  CHECK(untouched == &huge);
  free(NULL);
}

int main(void) {
  via_malloc();
  via_empty_malloc();
  via_calloc();
  via_realloc();
  via_reallocarray();
  via_posix_memalign();
  via_aligned_alloc();
  via_memalign();
  via_valloc();
  via_strdup();
#ifdef __GLIBC__
  via_pvalloc();
#endif
  via_sized_frees();
  failing((size_t)1 << 62);
}
