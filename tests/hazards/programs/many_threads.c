// Starts 20,000 short threads, four at a time. Each has a block that the last round of TLS destructors frees.
// Writes its resident shared memory, in KiB, to the named file.
#include <limits.h>

#include "zoo.h"

BATCH(in_thread)
BATCH(in_tls_destructor)

static pthread_key_t key;

SITE int* held_by_thread(void) { return calloc(1, 20); }

static void destroy(void* block) {
  if (++*(int*)block < PTHREAD_DESTRUCTOR_ITERATIONS) {
    pthread_setspecific(key, block);
  } else {
    in_tls_destructor(1, 30, 0);
    free(block);
  }
}

static void* run(void* unused) {
  in_thread(2, 10, 1);
  pthread_setspecific(key, held_by_thread());
  return unused;
}

int main(int argc, char** argv) {
  CHECK(argc == 2 && pthread_key_create(&key, destroy) == 0);
  for (int round = 0; round < 5000; ++round) {
    pthread_t threads[4];
    for (int i = 0; i < 4; ++i) threads[i] = start_thread(run, NULL);
    for (int i = 0; i < 4; ++i) join(threads[i]);
  }
  char line[256];
  FILE* status = fopen("/proc/self/status", "r");
  while (fgets(line, sizeof line, status) && strncmp(line, "RssShmem:", 9) != 0) continue;
  fprintf(fopen(argv[1], "w"), "%d", atoi(line + 9));
}
