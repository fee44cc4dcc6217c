// As many threads as the argument says are alive at once, each named, on the smallest stacks with 4 KiB to spare.
#include <alloca.h>
#include <limits.h>
#include <sys/mman.h>

#include "zoo.h"

BATCH(in_thread)

static pthread_barrier_t all_started;
static pthread_barrier_t all_allocated;
static __thread char* stack_end;

SITE void near_the_end(void) {
  char here;
  volatile char* used = alloca(&here - stack_end - 4096);
  used[0] = 0;
  in_thread(3, 10, 1);
}

static void* run(void* end) {
  stack_end = end;
  pthread_setname_np(pthread_self(), "worker");
  pthread_barrier_wait(&all_started);
  near_the_end();
  pthread_barrier_wait(&all_allocated);
  return NULL;
}

int main(int argc, char** argv) {
  CHECK(argc == 2);
  const int count = atoi(argv[1]);
  const size_t size = PTHREAD_STACK_MIN;
  pthread_t threads[count];
  pthread_barrier_init(&all_started, NULL, count);
  pthread_barrier_init(&all_allocated, NULL, count);
  for (int i = 0; i < count; ++i) {
    char* stack = (char*)mmap(NULL, 2 * size, PROT_NONE, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0) + size;
    pthread_attr_t attributes;
    pthread_attr_init(&attributes);
    CHECK(mprotect(stack, size, PROT_READ | PROT_WRITE) == 0 && pthread_attr_setstack(&attributes, stack, size) == 0);
    CHECK(pthread_create(&threads[i], &attributes, run, stack) == 0);
  }
  for (int i = 0; i < count; ++i) join(threads[i]);
}
