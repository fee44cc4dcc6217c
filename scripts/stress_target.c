// What stress.py kills. Two threads allocate until told to stop, and count in a shared file each block that they got.
#include <fcntl.h>
#include <pthread.h>
#include <stdint.h>
#include <stdlib.h>
#include <sys/mman.h>
#include <unistd.h>

// stress.py has the same layout.
static volatile struct Board {
  int64_t pid;
  int64_t collector;
  int64_t stop;
  int64_t returned[2];
} * board;

__attribute__((noinline)) void* counted(void* thread) {
  void* slots[64] = {0};
  for (uint64_t i = 0; !board->stop; ++i) {
    void** slot = &slots[i % 64];
    if (i % 3 == 0) {
      *slot = realloc(*slot, 16 + i % 500);
    } else {
      free(*slot);
      *slot = malloc(16 + i % 500);
    }
    ++board->returned[(intptr_t)thread];
  }
  return NULL;
}

int main(int argc, char** argv) {
  const char* session = getenv("TRACELENS_SESSION");
  if (argc != 2 || !session) return 2;
  board = mmap(NULL, sizeof *board, PROT_READ | PROT_WRITE, MAP_SHARED, open(argv[1], O_RDWR), 0);
  board->collector = atoi(session);
  board->pid = getpid();
  pthread_t other;
  pthread_create(&other, NULL, counted, (void*)1);
  counted(NULL);
  return pthread_join(other, NULL);
}
