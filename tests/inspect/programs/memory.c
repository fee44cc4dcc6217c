// Memory that live blocks do not explain, and frees that go wrong.
#include <fcntl.h>
#include <sys/mman.h>
#include <sys/wait.h>

#include "support.h"

#define MIB ((size_t)1 << 20)
#define ANONYMOUS (MAP_PRIVATE | MAP_ANONYMOUS)
#define USABLE (PROT_READ | PROT_WRITE)
#define BLOCKS 400000

static void* blocks[BLOCKS];

APART void fill(size_t size) {
  for (size_t at = 0; at < BLOCKS; ++at) blocks[at] = memset(malloc(size), 1, size);
}

APART void thin_out(void) {
  for (size_t at = 0; at < BLOCKS; ++at)
    if (at % 100 != 0) free(blocks[at]), blocks[at] = NULL;
}

static void retention(void) { fill(100), thin_out(); }
static void* retain(void* unused) { return retention(), unused; }
static void retention_in_thread(void) { pthread_join(start_thread(retain, NULL), NULL); }
static void all_live(void) { fill(100); }
static void tiny_blocks(void) { fill(4); }
static void untouched_block(void) { blocks[0] = malloc(512 * MIB), memset(blocks[0], 1, 16 * MIB); }

APART void in_child(void (*work)(void)) { fork() == 0 ? work() : (void)wait(NULL); }
static void keep_one(void) { blocks[1] = realloc(blocks[1], 100); }
static void keep_few(void) { thin_out(), keep_one(); }
// A child that still shares most of the heap with its parent gets no split at its exit.
static void use_all(void) {
  for (size_t at = 0; at < BLOCKS; ++at) memset(blocks[at], 2, 100);
  keep_one();
}
static void inherited_live(void) { fill(100), in_child(use_all); }
static void inherited_retention(void) { fill(100), in_child(keep_few); }

APART void leak_mapping(void) { memset(mmap(NULL, 4 * MIB, USABLE, ANONYMOUS, -1, 0), 1, 4 * MIB); }
static void mapping_leak(void) {
  for (int count = 0; count < 10; ++count) leak_mapping();
}

APART void with_holes(void) {
  char* start = mmap(NULL, 10 * MIB - 5, USABLE, ANONYMOUS, -1, 0);
  CHECK(munmap(start, MIB) == 0 && munmap(start + 4 * MIB, 2 * MIB - 5) == 0 && munmap(start + 1, MIB) != 0);
}
APART char* reserve(void) { return mmap(NULL, 64 * MIB, PROT_NONE, ANONYMOUS, -1, 0); }
APART void commit(char* start) { CHECK(mmap(start, 2 * MIB, USABLE, ANONYMOUS | MAP_FIXED, -1, 0) == start); }
APART void* before_growth(void) { return mmap(NULL, MIB, USABLE, ANONYMOUS, -1, 0); }
APART void grow(void* start) { CHECK(mremap(start, MIB, 5 * MIB, MREMAP_MAYMOVE) != MAP_FAILED); }
APART void move_break(void) { CHECK(sbrk(3 * MIB) != (void*)-1 && brk((char*)sbrk(0) - MIB) == 0); }
APART void fail_to_map(void) { CHECK(mmap(NULL, MIB, USABLE, MAP_PRIVATE, -1, 0) == MAP_FAILED); }
APART void map_file(void) {
  const int file = open("data", O_RDWR | O_CREAT, 0600);
  CHECK(ftruncate(file, 8 * MIB) == 0);
  memset(mmap(NULL, 8 * MIB, USABLE, MAP_SHARED, file, 0), 1, 8 * MIB);
}

static void mappings(void) {
  blocks[0] = malloc(20 * MIB);
  char* reserved = reserve();
  CHECK(mprotect(reserved + MIB, 4 * MIB, USABLE) == 0 && mprotect(reserved + MIB, MIB, PROT_NONE) == 0);
  commit(reserved + 32 * MIB);
  grow(before_growth());
  move_break(), fail_to_map(), map_file(), with_holes();
}

// The kernel hands each thread the addresses that another has just given up.
APART void* map_and_unmap(void* unused) {
  for (int count = 0; count < 20000; ++count) {
    void* start = mmap(NULL, 4096, USABLE, ANONYMOUS, -1, 0);
    if (count % 4 != 0) munmap(start, 4096);
  }
  return unused;
}

static void racing_mappings(void) {
  pthread_t threads[4];
  for (int at = 0; at < 4; ++at) threads[at] = start_thread(map_and_unmap, NULL);
  for (int at = 0; at < 4; ++at) pthread_join(threads[at], NULL);
}

static void a_million_blocks(void) {
  for (int count = 0; count < 1000000; ++count) blocks[0] = malloc(8);
}

// Few blocks and many pointers, none of which can be followed until the last block is read.
static void dense_graph(void) {
  enum { kNodes = 3000 };
  for (int at = 0; at < kNodes; ++at) blocks[at] = malloc(kNodes * sizeof(void*));
  for (int at = 0; at < kNodes; ++at) memcpy(blocks[at], (const void*)blocks, kNodes * sizeof(void*));
  for (int at = 0; at < kNodes - 1; ++at) blocks[at] = NULL;
}

APART void release(void* block) { free(block); }
APART void release_again(void* block) { free(block); }
APART void resize_again(void* block) { USE(realloc(block, 5000)); }

static void double_free(void) { release(blocks[0] = malloc(100)), release_again(blocks[0]); }
static void interior_free(void) { release_again((char*)calloc(1, 100) + 16); }
static void global_free(void) { release_again(&blocks[1000]); }
static void freed_realloc(void) { release(blocks[0] = malloc(MIB)), resize_again(blocks[0]); }

// glibc does not notice, since the block has lost the mark of a freed one.
static void unnoticed_free(void) {
  release(blocks[0] = malloc(100));
  ((void**)blocks[0])[1] = NULL;
  release_again(blocks[0]);
}

MAIN(SCENARIO(retention), SCENARIO(retention_in_thread), SCENARIO(all_live), SCENARIO(tiny_blocks),
     SCENARIO(untouched_block), SCENARIO(inherited_live), SCENARIO(inherited_retention), SCENARIO(mapping_leak),
     SCENARIO(mappings), SCENARIO(racing_mappings), SCENARIO(double_free), SCENARIO(interior_free),
     SCENARIO(global_free), SCENARIO(freed_realloc), SCENARIO(unnoticed_free), SCENARIO(a_million_blocks),
     SCENARIO(dense_graph))
