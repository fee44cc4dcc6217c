// Builds the heap that a seed describes, and prints how many blocks it loses.
//
// It plans first and so knows each block's fate, which the block's stack then tells: make_kept, make_lost or neither.
// The work is done in phases, each on the main thread, on a fiber, or on a thread that ends or waits. Nothing wipes a
// stack, and the plan holds addresses only in disguise.
#include <dlfcn.h>
#include <malloc.h>
#include <semaphore.h>
#include <sys/mman.h>
#include <ucontext.h>

#include "support.h"

enum { kMostBlocks = 800, kMostEdges = 3, kMostPhases = 12, kPlaces = 4, kFiberBytes = 1 << 16, kNone = -1 };
enum maker { by_malloc, by_calloc, by_realloc, by_memalign, with_numbers, kMakers };
enum runner { on_main, on_ended_thread, on_waiting_thread, on_suspended_fiber, on_finished_fiber, kRunners };
enum place { in_global, in_mapping, on_stack, in_storage, in_plugin, as_result, kPlaceKinds };

struct block {
  uintptr_t disguised;
  size_t size;
  enum maker maker;
  int edges[kMostEdges];
  int is_kept;
};

struct phase {
  enum runner runner;
  int first, end;
  int held[kPlaceKinds][kPlaces];
};

static struct block blocks[kMostBlocks];
static struct phase phases[kMostPhases];
static int block_count, phase_count, uses_slack;
static uint64_t random_state;

static void* volatile globals[kMostPhases][kPlaces];
static __thread void* volatile storage[kMostPhases][kPlaces];
static void (*keep_in_storage)(void*);
static void* volatile fiber_stacks[kMostPhases];
static ucontext_t scheduler;
static sem_t is_waiting;

static uint64_t random_word(void) {
  uint64_t bits = random_state += 0x9e3779b97f4a7c15;
  bits = (bits ^ bits >> 30) * 0xbf58476d1ce4e5b9;
  bits = (bits ^ bits >> 27) * 0x94d049bb133111eb;
  return bits ^ bits >> 31;
}
static int below(int limit) { return (int)(random_word() % (uint64_t)limit); }

// The plan.

static void keep(int number) {
  if (number == kNone || blocks[number].is_kept) return;
  blocks[number].is_kept = 1;
  for (int edge = 0; edge < kMostEdges; ++edge) keep(blocks[number].edges[edge]);
}

static int outlasts_phase(enum place place, enum runner runner) {
  if (place == in_global || place == in_mapping) return 1;
  if (place == on_stack) return runner == on_waiting_thread || runner == on_suspended_fiber;
  return place != as_result && runner != on_ended_thread;
}

static void plan_block(struct block* block, int number, int density) {
  block->maker = below(20) == 0 ? with_numbers : below(with_numbers);
  const int size_bits = block->maker == with_numbers ? 8 + below(11) : below(12) == 0 ? 8 + below(11) : 3 + below(5);
  block->size = kMostEdges * sizeof(void*) + below(1 << size_bits);
  for (int edge = 0; edge < kMostEdges; ++edge) {
    const int target = below(4) == 0 ? below(block_count) : (number + block_count + below(9) - 4) % block_count;
    block->edges[edge] = below(100) < density ? target : kNone;
  }
}

static void plan(void) {
  block_count = 50 + below(kMostBlocks - 50);
  phase_count = 1 + below(kMostPhases);
  uses_slack = below(4) == 0;
  const int density = 10 + below(40);
  for (int number = 0; number < block_count; ++number) plan_block(&blocks[number], number, density);
  for (int number = 0; number < phase_count; ++number) {
    struct phase* phase = &phases[number];
    phase->runner = below(kRunners);
    phase->first = number * block_count / phase_count;
    phase->end = (number + 1) * block_count / phase_count;
    const int is_own_thread = phase->runner == on_ended_thread || phase->runner == on_waiting_thread;
    for (enum place place = 0; place < kPlaceKinds; ++place) {
      for (int at = 0; at < kPlaces; ++at) {
        // A thread has one of each of these.
        const int exists = place < in_plugin || (at == 0 && is_own_thread);
        const int held = phase->held[place][at] = exists && below(3) != 0 ? below(phase->end) : kNone;
        if (outlasts_phase(place, phase->runner)) keep(held);
      }
    }
  }
}

// The work.

APART void* address_of(int number) { return number == kNone ? NULL : (void*)~blocks[number].disguised; }

// To the start or the middle, and at times with a tag.
APART void* pointer_to(int number) {
  if (number == kNone) return NULL;
  const int style = below(10);
  const uintptr_t offset = style < 2 ? (uintptr_t)below((int)blocks[number].size) : 0;
  return (void*)(((uintptr_t)address_of(number) + offset) | (style == 2 ? random_word() << 48 : 0));
}

APART void* make(const struct block* block) {
  if (block->maker == by_calloc) return calloc(1, block->size);
  if (block->maker == by_memalign) return memalign(32 << below(5), block->size);
  if (block->maker == by_realloc) return realloc(malloc(1 + below(2 * (int)block->size)), block->size);
  void* memory = malloc(block->size);
  for (size_t at = 0; block->maker == with_numbers && at < block->size / sizeof(double); ++at) {
    ((double*)memory)[at] = (double)random_word() / 3;
  }
  return memory;
}

APART void make_kept(struct block* block) { block->disguised = ~(uintptr_t)make(block); }
APART void make_lost(struct block* block) { block->disguised = ~(uintptr_t)make(block); }

// Fills a block with pointers and frees it, so that later blocks start with those.
APART void churn(int made) {
  const size_t count = 3 + below(below(8) == 0 ? 2000 : 30);
  void** holder = malloc(count * sizeof *holder);
  for (size_t at = 0; at < count; ++at) holder[at] = address_of(below(made));
  USE(holder);
  free(holder);
}

// Each edge has a slot of its own. The last is at the block's end, or at the end of its slack.
APART void connect(int number, int edge) {
  void** source = address_of(number);
  const size_t bytes = uses_slack ? malloc_usable_size(source) : blocks[number].size;
  source[edge < kMostEdges - 1 ? (size_t)edge : bytes / sizeof *source - 1] = pointer_to(blocks[number].edges[edge]);
}

APART void build(const struct phase* phase) {
  for (int number = phase->first; number < phase->end; ++number) {
    blocks[number].is_kept ? make_kept(&blocks[number]) : make_lost(&blocks[number]);
    if (below(3) == 0) churn(number + 1);
  }
  for (int number = 0; number < phase->end; ++number) {
    for (int edge = 0; edge < kMostEdges; ++edge) {
      const int target = blocks[number].edges[edge];
      const int is_new = number >= phase->first || target >= phase->first;
      if (target != kNone && target < phase->end && is_new) connect(number, edge);
    }
  }
}

APART void* run_phase(void* argument) {
  const struct phase* phase = argument;
  const int number = (int)(phase - phases);
  void* volatile locals[kPlaces];
  ucontext_t suspended;
  build(phase);
  void** mapping = mmap(NULL, 4096, PROT_READ | PROT_WRITE, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0);
  for (int at = 0; at < kPlaces; ++at) {
    globals[number][at] = pointer_to(phase->held[in_global][at]);
    mapping[at] = pointer_to(phase->held[in_mapping][at]);
    locals[at] = pointer_to(phase->held[on_stack][at]);
    storage[number][at] = pointer_to(phase->held[in_storage][at]);
  }
  if (phase->held[in_plugin][0] != kNone) keep_in_storage(pointer_to(phase->held[in_plugin][0]));
  if (phase->runner == on_waiting_thread) {
    sem_post(&is_waiting);
    pause();
  }
  if (phase->runner == on_suspended_fiber) swapcontext(&suspended, &scheduler);
  USE(locals);
  return address_of(phase->held[as_result][0]);
}

APART void run_on_fiber(void* volatile* stack, void (*function)(void), void* argument) {
  ucontext_t fiber;
  getcontext(&fiber);
  *stack = malloc(kFiberBytes);
  fiber.uc_stack = (stack_t){.ss_sp = *stack, .ss_size = kFiberBytes};
  fiber.uc_link = &scheduler;
  makecontext(&fiber, function, 1, argument);
  swapcontext(&scheduler, &fiber);
}

static void run(int number) {
  struct phase* phase = &phases[number];
  if (phase->runner == on_main) {
    run_phase(phase);
  } else if (phase->runner == on_ended_thread) {
    pthread_join(start_thread(run_phase, phase), NULL);
  } else if (phase->runner == on_waiting_thread) {
    start_thread(run_phase, phase);
    sem_wait(&is_waiting);
  } else {
    run_on_fiber(&fiber_stacks[number], (void (*)(void))run_phase, phase);
    if (phase->runner == on_finished_fiber) {
      free(fiber_stacks[number]);
      fiber_stacks[number] = NULL;
    }
  }
}

static void* exit_now(void* unused) { exit(unused != NULL); }

int main(int count, char** words) {
  CHECK(count == 3);
  random_state = strtoull(words[1], NULL, 10);
  keep_in_storage = dlsym(dlopen(words[2], RTLD_NOW), "keep_in_storage");
  plan();
  int lost = 0;
  for (int number = 0; number < block_count; ++number) lost += !blocks[number].is_kept;
  printf("%d\n", lost);
  for (int number = 0; number < phase_count; ++number) run(number);

  static void* volatile last_stack;
  const int ending = below(6);
  if (ending == 0) exit(0);
  if (ending == 1) pthread_join(start_thread(exit_now, NULL), NULL);
  if (ending == 2) run_on_fiber(&last_stack, (void (*)(void))exit_now, NULL);
  return 0;
}
