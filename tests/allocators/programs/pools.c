// Pools that describe their blocks. The first argument picks a scenario.
#include <sys/mman.h>
#include <tracelens.h>

#include "workload.h"

enum { kChunkBytes = 1 << 20 };

struct pool {
  char* base;
  size_t used;
};

static struct pool pool;
static struct pool other_pool;
static void* volatile kept[1000];

SITE void* take(struct pool* from, size_t size) {
  void* block = from->base + from->used;
  from->used += (size + 15) & ~15ul;
  tracelens_pool_allocate(from, block, size);
  return memset(block, 0, size);
}

SITE void makes_chunk(struct pool* into) { *into = (struct pool){calloc(1, kChunkBytes), 0}; }

SITE void keeps(void) {
  for (int i = 0; i < 1000; ++i) kept[i] = take(&pool, 100);
}

SITE void loses(void) {
  for (int i = 0; i < 10; ++i) take(&pool, 48);
}

SITE void frees(void) {
  for (int i = 0; i < 500; ++i) tracelens_pool_free(&pool, take(&pool, 20));
}

SITE void holds_through_live_block(void) { *(void**)kept[1] = malloc(111); }
SITE void loses_through_lost_block(void) { *(void**)take(&pool, 16) = malloc(222); }

SITE void loses_through_freed_block(void) {
  void** block = take(&pool, 16);
  *block = malloc(333);
  tracelens_pool_free(&pool, block);
}

// As a pool's own header might.
SITE void holds_through_chunk(void) { *(void**)(pool.base + kChunkBytes - 8) = malloc(444); }

static void use(void) {
  keeps();
  loses();
  frees();
  holds_through_live_block();
  loses_through_lost_block();
  loses_through_freed_block();
  holds_through_chunk();
}

static void from_malloc(void) {
  makes_chunk(&pool);
  use();
}

static void from_mmap(void) {
  pool.base = mmap(NULL, kChunkBytes, PROT_READ | PROT_WRITE, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0);
  use();
}

static void from_array(void) {
  static _Alignas(16) char array[kChunkBytes];
  pool.base = array;
  use();
}

SITE void makes_inner_chunk(void) { pool.base = take(&other_pool, kChunkBytes); }

static void from_pool(void) {
  other_pool.base = calloc(2, kChunkBytes);
  makes_inner_chunk();
  use();
}

static void in_child(void) {
  makes_chunk(&pool);
  void** inherited = take(&pool, 64);
  void* spare = take(&pool, 64);
  kept[0] = inherited;
  const pid_t child = fork();
  if (child != 0) return await_exit(child, 0);
  tracelens_pool_free(&pool, spare);
  use();
  // Only a block that the parent made still points to it.
  *inherited = kept[2];
  kept[2] = NULL;
}

static void with_holders(void) {
  from_malloc();
  scrub_stack();
  CHECK(tracelens_snapshot_with_holders("snapshot.json") == 0);
}

static void is_released(void) {
  makes_chunk(&pool);
  for (int round = 0; round < 3; ++round) {
    pool.used = 0;
    round == 1 ? keeps() : loses();
    tracelens_pool_release(&pool);
  }
}

static void chunk_is_freed(void) {
  makes_chunk(&pool);
  loses();
  free(pool.base);
  pool = (struct pool){mmap(NULL, kChunkBytes, PROT_READ | PROT_WRITE, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0), 0};
  loses();
  munmap(pool.base, kChunkBytes);
}

SITE void takes_nothing(void) { take(&pool, 0); }

static void has_empty_blocks(void) {
  makes_chunk(&pool);
  takes_nothing();
  free(pool.base);
  pool = (struct pool){mmap(NULL, kChunkBytes, PROT_READ | PROT_WRITE, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0), 0};
  takes_nothing();
  munmap(pool.base, kChunkBytes);
  makes_chunk(&other_pool);
  pool.base = take(&other_pool, 100);
  takes_nothing();
  tracelens_pool_free(&other_pool, pool.base);
  takes_nothing();
}

static void is_lost(void) {
  makes_chunk(&pool);
  loses();
  *(char* volatile*)&pool.base = NULL;
}

// One chunk is held only by a block in it, and another only by a free list that starts in the first.
static void is_held_from_inside(void) {
  makes_chunk(&pool);
  makes_chunk(&other_pool);
  void** freed = take(&pool, 32);
  kept[0] = take(&pool, 32);
  take(&other_pool, 32);
  tracelens_pool_free(&other_pool, other_pool.base);
  tracelens_pool_free(&pool, freed);
  *freed = other_pool.base;
  *(char* volatile*)&pool.base = *(char* volatile*)&other_pool.base = NULL;
}

SITE void* works(void* unused) {
  struct pool own;
  makes_chunk(&own);
  for (int i = 0; i < 5000; ++i) tracelens_pool_free(&own, take(&own, 100));
  free(own.base);
  return unused;
}

static void on_threads(void) {
  pthread_t threads[3];
  for (int i = 0; i < 3; ++i) threads[i] = start_thread(works, NULL);
  for (int i = 0; i < 3; ++i) join(threads[i]);
}

SITE void frees_from_wrong_pool(void) { tracelens_pool_free(&other_pool, kept[0]); }

SITE void frees_twice(void) {
  tracelens_pool_free(&pool, kept[1]);
  tracelens_pool_free(&pool, kept[1]);
}

SITE void overlaps(void) { tracelens_pool_allocate(&pool, kept[2] = (char*)kept[2] + 50, 100); }

static void is_misused(void) {
  makes_chunk(&pool);
  keeps();
  errno = EDOM;
  frees_from_wrong_pool();
  frees_twice();
  overlaps();
  tracelens_pool_allocate(&pool, NULL, 10);
  tracelens_pool_allocate(NULL, pool.base, 10);
  tracelens_pool_allocate(&pool, pool.base + kChunkBytes - 8, 4096);
  tracelens_pool_allocate(&pool, pool.base, (size_t)-1);
  tracelens_pool_free(&pool, NULL);
  tracelens_pool_release(NULL);
  tracelens_pool_release(&other_pool);
  tracelens_mark(NULL);
  CHECK(errno == EDOM);
  CHECK(tracelens_snapshot(NULL) == -1);
}

// Nonsense of every kind, in and around two chunks.
static void at_random(void) {
  char pools[4];
  char* chunks[2] = {malloc(4000), malloc(4000)};
  srand(1);
  for (int step = 0; step < 30000; ++step) {
    const int action = rand() % 100;
    const int which = rand() % 2;
    const char* owner = &pools[rand() % 4];
    const char* block = chunks[which] + rand() % 260 * 16 - 32;
    if (action < 60) tracelens_pool_allocate(owner, block, rand() % (action < 10 ? 2000 : 40));
    if (action >= 60 && action < 97) tracelens_pool_free(owner, block);
    if (action == 97) tracelens_pool_release(owner);
    if (action == 98) chunks[which] = realloc(chunks[which], 4000);
    if (step % 5000 == 4999) CHECK(tracelens_snapshot_with_holders("snapshot.json") == 0);
  }
  for (int at = 0; at < 4; ++at) tracelens_pool_release(&pools[at]);
  kept[0] = chunks[0];
  kept[1] = chunks[1];
}

// Chunks far below the interval of sampling, half of each handed out.
static void from_small_chunks(void) {
  for (int chunk = 0; chunk < 8192; ++chunk) {
    pool = (struct pool){malloc(4096), 0};
    for (int i = 0; i < 8; ++i) take(&pool, 256);
  }
}

int main(int count, char** words) {
#define SCENARIO(name) \
  { #name, name }
  static const struct {
    const char* name;
    void (*run)(void);
  } scenarios[] = {SCENARIO(from_malloc),         SCENARIO(from_mmap),        SCENARIO(from_array),
                   SCENARIO(from_pool),           SCENARIO(in_child),         SCENARIO(with_holders),
                   SCENARIO(is_released),         SCENARIO(chunk_is_freed),   SCENARIO(is_lost),
                   SCENARIO(is_held_from_inside), SCENARIO(on_threads),       SCENARIO(is_misused),
                   SCENARIO(at_random),           SCENARIO(has_empty_blocks), SCENARIO(from_small_chunks)};
  for (size_t at = 0; count > 1 && at < sizeof scenarios / sizeof *scenarios; ++at) {
    if (!is(words[1], scenarios[at].name)) continue;
    scenarios[at].run();
    scrub_stack();
    return 0;
  }
  return 2;
}
