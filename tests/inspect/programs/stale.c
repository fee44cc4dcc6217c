// Leaks that an old pointer, or data that looks like one, could hide. And blocks that are held in unusual places.
#include <dlfcn.h>
#include <malloc.h>
#include <semaphore.h>
#include <sys/mman.h>
#include <sys/wait.h>

#include "blocks.h"

static void* volatile kept[8];
static sem_t started;

static uint64_t next_random(void) {
  static uint64_t state = 88172645463325252;
  state ^= state << 13;
  state ^= state >> 7;
  return state ^= state << 17;
}

// The lost block is never touched. It is large, so that few random words are needed to hit it for certain.
static void beside_random_data(void) {
  const size_t count = 4 << 20;
  uint64_t* data = kept[0] = malloc(count * sizeof *data);
  for (size_t at = 0; at < count; ++at) data[at] = next_random();
  lose(1 << 30);
}

static void tagged_in_large_heap(void) {
  beside_random_data();
  const uintptr_t tag = (uintptr_t)0xfff9 << 48;
  ((uintptr_t*)kept[0])[1000] = ((uintptr_t)malloc(100) + 48) | tag;
  uintptr_t* table = kept[1] = calloc(1000, sizeof *table);
  table[500] = ((uintptr_t)malloc(8 << 20) + (4 << 20)) | tag;
}

APART void free_holder(size_t size, size_t lost_size) {
  void** holder = malloc(size);
  kept[7] = malloc(1);  // So that the holder does not join the top of the heap.
  holder[size / sizeof *holder - 2] = malloc(lost_size);
  USE(holder);
  free(holder);
}

static void reuse(size_t size) {
  free_holder(size, 77777);
  kept[0] = malloc(size);
}
static void reused_small(void) { reuse(48); }
static void reused_medium(void) { reuse(2000); }
static void reused_large(void) { reuse(60000); }

// The old pointer lies past the size that was asked for, and realloc copies it.
static void slack_copied_by_realloc(void) {
  free_holder(48, 77777);
  void* block = malloc(33);
  USE(block);
  kept[0] = realloc(block, 2000);
}

static void slack_of_aligned_block(void) {
  free_holder(48, 77777);
  void* block = NULL;
  CHECK(posix_memalign(&block, 16, 33) == 0);
  kept[0] = realloc(block, 2000);
}

static void aligned_blocks(void) {
  kept[0] = pvalloc(100);
  for (size_t round = 0; round < 100000; ++round) {
    void* block = NULL;
    CHECK(posix_memalign(&block, 64, 8 + round % 200) == 0);
    free(block);
  }
}

// After many allocations the library uses the CPU's widest vectors. Every size and place in a line of the cache is
// tried, with addresses and numbers in turn, and the blocks on either side must keep theirs.
static void every_word_of_small_blocks(void) {
  for (int round = 0; round < 5000; ++round) free(malloc(8));
  for (size_t words = 1; words <= 130; ++words) {
    uintptr_t* blocks[5];
    for (int at = 0; at < 5; ++at) blocks[at] = malloc(words * sizeof(uintptr_t));
    for (size_t turn = 0; turn < 8; ++turn) {
      for (int at = 0; at < 5; ++at) {
        for (size_t word = 0; word < words; ++word) blocks[at][word] = (word + turn) % 2 ? (uintptr_t)blocks : word;
      }
      const int reused = 1 + turn / 2;
      USE(blocks[reused]);
      const uintptr_t before = (uintptr_t)blocks[reused];
      free(blocks[reused]);
      blocks[reused] = malloc(words * sizeof(uintptr_t));
      USE(blocks[reused]);
      for (int at = 0; at < 5; ++at) {
        // The allocator keeps its own links in the first words.
        for (size_t word = at == reused ? 4 : 0; word + 1 < words + (at != reused); ++word) {
          const uintptr_t address = at == reused ? 0 : (uintptr_t)blocks;
          if (at != reused || (uintptr_t)blocks[at] == before)
            CHECK(blocks[at][word] == ((word + turn) % 2 ? address : word));
        }
      }
      CHECK(blocks[reused][words - 1] != (uintptr_t)blocks);
    }
    for (int at = 0; at < 5; ++at) free(blocks[at]);
  }
}

// The loop allocates too fast for all its blocks to be cleared.
static void reused_after_busy_loop(void) {
  for (int round = 0; round < 100000; ++round) free(malloc(50000));
  reuse(60000);
}

// Each holder is reused at the same place in the program, so the last is not the first from a new stack.
APART void reuse_in_busy_loop(size_t size, int rounds) {
  for (int round = 0; round <= rounds; ++round) {
    free(kept[0]);
    kept[0] = NULL;
    if (round == rounds) free_holder(size, 77777);
    kept[0] = malloc(size);
    if (round == 0) memset(kept[0], 1, size), kept[6] = malloc(1);
  }
}
static void small_reused_in_busy_loop(void) { reuse_in_busy_loop(1000, 500000); }

// The blocks come too fast to be searched, and the last one has a pointer of the one before.
static void large_reused_in_busy_loop(void) {
  enum { kBytes = 100000, kRounds = 20000 };
  for (int round = 0; round < kRounds; ++round) {
    free(kept[0]);
    void** holder = kept[0] = malloc(kBytes);
    if (round == 0) memset(holder, 1, kBytes), kept[6] = malloc(1);
    if (round == kRounds - 2) holder[100] = malloc(77777);
    USE(holder);
  }
}

static void reused_by_realloc(void) {
  kept[0] = malloc(2000);
  free_holder(3000, 77777);
  kept[0] = realloc(kept[0], 5008);
}

static void shrunk_by_realloc(void) {
  void** table = calloc(3, sizeof *table);
  table[2] = malloc(100);
  kept[0] = realloc(table, 2 * sizeof *table);
}

// Only addresses are cleared.
static void reused_with_its_text(void) {
  const char text[] = "what the last owner wrote";
  char* block = malloc(100);
  strcpy(block + 40, text);
  USE(block);
  free(block);
  block = kept[0] = malloc(100);
  USE(block);
  CHECK(strcmp(block + 40, text) == 0);
}

static void in_slack(void) {
  const size_t sizes[] = {16, 100, 1030, 5000, 300000};
  for (size_t at = 0; at < sizeof sizes / sizeof *sizes; ++at) {
    void** table = kept[at] = malloc(sizes[at]);
    table[malloc_usable_size(table) / sizeof *table - 1] = malloc(200);
  }
}

static void in_slack_through_realloc(void) {
  in_slack();
  for (size_t at = 0; at < 5; ++at) kept[at] = realloc(kept[at], 2 * malloc_usable_size(kept[at]));
}

static void beyond_slack(void) {
  in_slack();
  kept[5] = malloc(48);
  free_holder(48, 77777);
}

static void* hold_in_locked_blocks(void* places) {
  for (int protection = PROT_NONE; protection <= PROT_READ; ++protection) {
    void** page = ((void**)places)[protection] = aligned_alloc(4096, 4096);
    *page = malloc(100);
    CHECK(mprotect(page, 4096, protection) == 0);
  }
  return NULL;
}

static void in_locked_blocks(void) {
  hold_in_locked_blocks((void*)kept);
  pthread_join(start_thread(hold_in_locked_blocks, (void*)(kept + 2)), NULL);
  void** huge = kept[4] = aligned_alloc(4096, (size_t)5 << 28);
  huge[1000] = malloc(100);
  CHECK(mprotect(huge, (size_t)5 << 28, PROT_NONE) == 0);
  free_holder(48, 70);
}

static void* wait_forever(void* unused) {
  sem_post(&started);
  pause();
  return unused;
}

static void* lose_in_every_way(void* argument) {
  void* volatile on_stack = malloc(100);
  void (*keep_in_storage)(void*) = dlsym(kept[0], "keep_in_storage");
  keep_in_storage(malloc(200));
  USE(on_stack);
  USE(argument);
  return malloc(400);
}

APART void end_threads(size_t guard_bytes) {
  pthread_attr_t attributes;
  pthread_t threads[3];
  kept[0] = dlopen(getenv("PLUGIN"), RTLD_NOW);
  CHECK(kept[0] != NULL && pthread_attr_init(&attributes) == 0);
  CHECK(pthread_attr_setguardsize(&attributes, guard_bytes) == 0);
  for (int at = 0; at < 3; ++at) CHECK(pthread_create(&threads[at], &attributes, lose_in_every_way, malloc(800)) == 0);
  for (int at = 0; at < 3; ++at) pthread_join(threads[at], NULL);
}

static void ended_threads(void) { end_threads(4096); }
static void ended_threads_without_guards(void) { end_threads(0); }

static void ended_threads_beside_another(void) {
  start_thread(wait_forever, NULL);
  sem_wait(&started);
  end_threads(4096);
}

static void* return_block(void* unused) {
  USE(unused);
  return malloc(100);
}

static int count_threads(void) {
  char status[4096] = "";
  FILE* file = fopen("/proc/self/status", "r");
  CHECK(fread(status, 1, sizeof status - 1, file) > 0 && fclose(file) == 0);
  return atoi(strstr(status, "Threads:") + strlen("Threads:"));
}

// pthread_join could still fetch it.
static void result_not_yet_joined(void) {
  kept[0] = (void*)start_thread(return_block, NULL);
  while (count_threads() > 1) sched_yield();
}

static void result_of_detached_thread(void) {
  pthread_detach(start_thread(return_block, NULL));
  while (count_threads() > 1) sched_yield();
}

static void* exit_after(void* thread) {
  pthread_join((pthread_t)thread, NULL);
  exit(0);
}

// The scan may begin while the kernel is still ending the main thread.
static void main_ends_holding(void) {
  kept[0] = list(3, 32);
  start_thread(exit_after, (void*)pthread_self());
  lose(70);
  pthread_exit(NULL);
}

// As boost.context does it: nothing on the new stack tells of the old one.
APART void call_on_stack(char* top, void (*function)(void)) {
#if defined(__x86_64__)
  __asm__ volatile("mov %0, %%rsp; call *%1" : : "r"(top), "r"(function) : "memory");
#else
  __asm__ volatile("mov sp, %0; blr %1" : : "r"(top), "r"(function) : "memory");
#endif
}

static void exit_now(void) { exit(0); }

static void main_on_own_fibers(void) {
  void* volatile on_stack = malloc(100);
  kept[0] = list(3, 32);
  // Whether the fiber's stack lies next to the main thread's descriptor depends on the gaps that the loader has left.
  for (int order = 0; order < 12; ++order) {
    if (fork() != 0) {
      wait(NULL);
      continue;
    }
    const size_t bytes = (size_t)4096 << order;
    char* stack = mmap(NULL, bytes + 8192, PROT_READ | PROT_WRITE, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0);
    kept[1] = malloc(200);
    on_stack = malloc(400);
    call_on_stack(stack + bytes + 8192, exit_now);
  }
  free(on_stack);
}

// With this alignment, jemalloc does not shift the block.
static void at_start_of_mapping(void) { USE(aligned_alloc(4096, 3 << 20)); }

#define GIB ((uintptr_t)1 << 30)

// Takes untouched blocks until one has such an address deep inside.
APART char* round_address_in_new_block(uintptr_t multiple, void** start) {
  for (;;) {
    char* block = malloc(GIB);
    CHECK(block != NULL);
    char* round = (char*)(((uintptr_t)block + (16 << 20) + multiple - 1) & -multiple);
    if (round + (16 << 20) < block + GIB) {
      *start = block;
      return round;
    }
    static void* others[64];
    static int count;
    CHECK(count < 64);
    USE(others[count++] = block);
    USE(others);
  }
}

APART void keep_round_address(uintptr_t multiple, uintptr_t offset, int keeps_start, int is_used) {
  void* start = NULL;
  char* round = round_address_in_new_block(multiple, &start);
  if (keeps_start) ((void**)round)[-1] = start;
  if (is_used) round[4096] = 1;
  kept[0] = round + offset;
  kept[1] = (void*)(8 * GIB);
}
static void half_overwritten(void) { keep_round_address(4 * GIB, 1, 0, 0); }
static void far_past_round_address(void) { keep_round_address(4 * GIB, 8192, 0, 0); }
static void aligned_by_hand_with_header(void) { keep_round_address(4 * GIB, 0, 1, 0); }
static void aligned_by_hand_and_used(void) { keep_round_address(4 * GIB, 0, 0, 1); }

// jemalloc's cache of leaves has the round address, once it has looked up a block that lies above it.
static void across_round_address(void) {
  lose(2 * GIB - 4096);
  free(malloc(1 << 20));
}

static void drops_root(void) {
  CHECK(setgid(65534) == 0 && setuid(65534) == 0);
  kept[0] = list(3, 32);
  start_thread(wait_forever, NULL);
  sem_wait(&started);
  lose(70);
}

MAIN(SCENARIO(beside_random_data), SCENARIO(tagged_in_large_heap), SCENARIO(reused_small), SCENARIO(reused_medium),
     SCENARIO(reused_large), SCENARIO(reused_after_busy_loop), SCENARIO(small_reused_in_busy_loop),
     SCENARIO(large_reused_in_busy_loop), SCENARIO(reused_by_realloc), SCENARIO(shrunk_by_realloc),
     SCENARIO(reused_with_its_text), SCENARIO(in_slack), SCENARIO(in_slack_through_realloc), SCENARIO(beyond_slack),
     SCENARIO(in_locked_blocks), SCENARIO(ended_threads), SCENARIO(ended_threads_without_guards),
     SCENARIO(ended_threads_beside_another), SCENARIO(result_not_yet_joined), SCENARIO(result_of_detached_thread),
     SCENARIO(main_ends_holding), SCENARIO(main_on_own_fibers), SCENARIO(at_start_of_mapping),
     SCENARIO(every_word_of_small_blocks), SCENARIO(drops_root), SCENARIO(aligned_blocks),
     SCENARIO(slack_of_aligned_block), SCENARIO(slack_copied_by_realloc), SCENARIO(half_overwritten),
     SCENARIO(far_past_round_address), SCENARIO(aligned_by_hand_with_header), SCENARIO(aligned_by_hand_and_used),
     SCENARIO(across_round_address))
