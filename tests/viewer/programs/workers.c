// For each line of input, starts four threads that use 1 MiB of their stacks, maps 2 MiB, and keeps 3 MB in a list.
#include <pthread.h>
#include <semaphore.h>
#include <stdlib.h>
#include <string.h>
#include <sys/mman.h>
#include <unistd.h>

#define APART __attribute__((noinline))

struct note {
  struct note* next;
  char text[10000 - sizeof(struct note*)];
};

struct {
  int count;
  struct note* history;
} journal;

static sem_t started;

static void* work(void* unused) {
  char scratch[1 << 20];
  memset(scratch, 1, sizeof scratch);
  __asm__ volatile("" : : "r"(scratch) : "memory");
  sem_post(&started);
  for (;;) pause();
  return unused;
}

APART static void add_workers(void) {
  for (int number = 0; number < 4; ++number) {
    pthread_t thread;
    pthread_attr_t attributes;
    pthread_attr_init(&attributes);
    pthread_attr_setstacksize(&attributes, 1536 << 10);
    if (pthread_create(&thread, &attributes, work, NULL) != 0) abort();
    sem_wait(&started);
  }
}

APART static void map_table(void) {
  memset(mmap(NULL, 2 << 20, PROT_READ | PROT_WRITE, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0), 1, 2 << 20);
}

APART static void add_notes(void) {
  for (int number = 0; number < 300; ++number) {
    struct note* note = memset(malloc(sizeof *note), 1, sizeof *note);
    note->next = journal.history;
    journal.history = note;
  }
}

int main(void) {
  sem_init(&started, 0, 0);
  for (char line = 0; write(1, "ready\n", 6) == 6 && read(0, &line, 1) == 1;) {
    add_workers();
    map_table();
    add_notes();
  }
  return 0;
}
