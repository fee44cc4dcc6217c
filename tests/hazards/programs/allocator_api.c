// Every allocating and freeing function of mimalloc or tcmalloc, each under a caller of its own.
//
// A caller allocates 3 blocks of 96 bytes, and keeps one. It checks that a block has the contents that were promised.
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

static void* volatile kept[200];
static int kept_count;
static char text[96];

static void* zeroed(char* block) {
  for (int at = 0; at < 96; ++at) {
    if (block[at] != 0) abort();
  }
  return block;
}

#define CALLER(name, allocation, release)                     \
  __attribute__((noipa)) static void via_##name(void) {       \
    for (int round = 0; round < 3; ++round) {                 \
      void* block = NULL;                                     \
      allocation;                                             \
      if (block == NULL) abort();                             \
      if (round == 0) kept[kept_count++] = block;             \
      if (round != 0) release;                                \
    }                                                         \
  }                                                           \
  __attribute__((constructor)) static void run_##name(void) { \
    prepare();                                                \
    puts("via_" #name);                                       \
    via_##name();                                             \
  }
#define ALLOCATES(name, ...) CALLER(name, block = name(__VA_ARGS__), free(block))
#define ZEROES(name, ...) CALLER(name, block = zeroed(name(__VA_ARGS__)), free(block))
#define FREES(name, ...) CALLER(name, block = malloc(96), name(block, ##__VA_ARGS__))

#ifdef MIMALLOC
#include <mimalloc.h>

static mi_heap_t* heap;

static void prepare(void) {
  memset(text, 'x', 95);
  if (heap == NULL) heap = mi_heap_new();
}

// A block to resize, which is not counted under the caller: it was allocated beforehand.
static void* old_blocks[200];
static int old_count;
static void* old(void) { return old_blocks[old_count++]; }
__attribute__((constructor(101))) static void make_old_blocks(void) {
  for (int at = 0; at < 200; ++at) old_blocks[at] = mi_zalloc(8);
}

#define BOTH(kind, name, ...) kind(mi_##name, __VA_ARGS__) kind(mi_heap_##name, heap, __VA_ARGS__)
// clang-format off
BOTH(ALLOCATES, malloc, 96) BOTH(ALLOCATES, malloc_small, 96) BOTH(ALLOCATES, mallocn, 8, 12)
BOTH(ZEROES, zalloc, 96) BOTH(ZEROES, calloc, 8, 12) ZEROES(mi_zalloc_small, 96)
BOTH(ALLOCATES, strdup, text) BOTH(ALLOCATES, strndup, text, 200)
BOTH(ALLOCATES, malloc_aligned, 96, 256) BOTH(ALLOCATES, malloc_aligned_at, 96, 256, 8)
BOTH(ZEROES, zalloc_aligned, 96, 256) BOTH(ZEROES, zalloc_aligned_at, 96, 256, 8)
BOTH(ZEROES, calloc_aligned, 8, 12, 256) BOTH(ZEROES, calloc_aligned_at, 8, 12, 256, 8)
BOTH(ALLOCATES, realloc, old(), 96) BOTH(ALLOCATES, reallocn, old(), 8, 12) BOTH(ALLOCATES, reallocf, old(), 96)
BOTH(ZEROES, rezalloc, old(), 96) BOTH(ZEROES, recalloc, old(), 8, 12)
BOTH(ALLOCATES, realloc_aligned, old(), 96, 256) BOTH(ALLOCATES, realloc_aligned_at, old(), 96, 256, 8)
BOTH(ZEROES, rezalloc_aligned, old(), 96, 256) BOTH(ZEROES, rezalloc_aligned_at, old(), 96, 256, 8)
BOTH(ZEROES, recalloc_aligned, old(), 8, 12, 256) BOTH(ZEROES, recalloc_aligned_at, old(), 8, 12, 256, 8)
ALLOCATES(mi_memalign, 32, 96) ALLOCATES(mi_aligned_alloc, 32, 96) ALLOCATES(mi_valloc, 96) ALLOCATES(mi_pvalloc, 96)
ALLOCATES(mi_reallocarray, old(), 8, 12) ZEROES(mi_aligned_recalloc, old(), 8, 12, 32)
ZEROES(mi_aligned_offset_recalloc, old(), 8, 12, 32, 8) ALLOCATES(mi_mbsdup, (unsigned char*)text)
ALLOCATES(mi_new, 96) ALLOCATES(mi_new_aligned, 96, 32) ALLOCATES(mi_new_nothrow, 96) ALLOCATES(mi_new_n, 8, 12)
ALLOCATES(mi_new_aligned_nothrow, 96, 32) ALLOCATES(mi_new_realloc, old(), 96) ALLOCATES(mi_new_reallocn, old(), 8, 12)
ALLOCATES(mi_heap_alloc_new, heap, 96) ALLOCATES(mi_heap_alloc_new_n, heap, 8, 12)
CALLER(mi_posix_memalign, mi_posix_memalign(&block, 32, 96), mi_free(block))
CALLER(mi_reallocarr, (block = old(), mi_reallocarr(&block, 8, 12)), mi_free(block))
FREES(mi_free) FREES(mi_cfree) FREES(mi_free_size, 96) FREES(mi_free_size_aligned, 96, 8) FREES(mi_free_aligned, 8)

static mi_heap_t* own;
CALLER(mi_heap_destroy, block = mi_heap_malloc_aligned(own = mi_heap_new(), 96, 1024), mi_heap_destroy(own))
CALLER(mi_heap_delete, block = mi_heap_malloc(own = mi_heap_new(), 96), (mi_heap_delete(own), mi_free(block)))
// clang-format on

#else
#include <gperftools/tcmalloc.h>

static void prepare(void) { (void)text; }

// The header has these for C++ alone.
void* tc_new(size_t);
void* tc_newarray(size_t);
void* tc_new_aligned(size_t, size_t);
void* tc_newarray_nothrow(size_t, const void*);
void tc_delete(void*);
void tc_deletearray_sized(void*, size_t);

// clang-format off
ALLOCATES(tc_malloc, 96) ALLOCATES(tc_malloc_skip_new_handler, 96) ZEROES(tc_calloc, 8, 12)
ALLOCATES(tc_realloc, NULL, 96) ALLOCATES(tc_memalign, 256, 96) ALLOCATES(tc_valloc, 96) ALLOCATES(tc_pvalloc, 96)
ALLOCATES(tc_new, 96) ALLOCATES(tc_newarray, 96) ALLOCATES(tc_new_aligned, 96, 32) ALLOCATES(tc_newarray_nothrow, 96, text)
CALLER(tc_posix_memalign, tc_posix_memalign(&block, 32, 96), tc_free(block))
FREES(tc_free) FREES(tc_cfree) FREES(tc_free_sized, 96) FREES(tc_delete) FREES(tc_deletearray_sized, 96)
// clang-format on
#endif

int main(void) { return 0; }
