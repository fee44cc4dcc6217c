// Gives jemalloc a command, "by_name" or "by_number": "batch", or one for an arena such as "reset".
#include <jemalloc/jemalloc.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

static int is_by_number;
void* volatile kept;
void* blocks[100];

static void control(const char* name, void* output, size_t output_bytes, void* input, size_t input_bytes) {
  size_t* length = output != NULL ? &output_bytes : NULL;
  size_t numbers[3];
  size_t count = 3;
  if (mallctlnametomib(name, numbers, &count) != 0) exit(1);
  if (is_by_number ? mallctlbymib(numbers, count, output, length, input, input_bytes)
                   : mallctl(name, output, length, input, input_bytes)) {
    exit(1);
  }
}

// Frees 60 of 100 blocks, keeps 30 and loses 10.
static void use_batch(size_t size) {
  struct {
    void** blocks;
    size_t count, size;
    int flags;
  } batch = {blocks, 100, size, 0};
  size_t filled = 0;
  control("experimental.batch_alloc", &filled, sizeof filled, &batch, sizeof batch);
  if (filled != 100) exit(1);
  for (int number = 0; number < 70; ++number) {
    if (number < 60) free(blocks[number]);
    blocks[number] = NULL;
  }
}

static void use_arena(const char* command) {
  unsigned arena = 0;
  control("arenas.create", &arena, sizeof arena, NULL, 0);
  kept = mallocx(5000, MALLOCX_ARENA(arena) | MALLOCX_TCACHE_NONE);
  char name[64];
  snprintf(name, sizeof name, "arena.%u.%s", arena, command);
  control(name, NULL, 0, NULL, 0);
  if (strcmp(command, "purge") != 0) kept = NULL;
}

int main(int count, char** words) {
  if (count < 3) return 1;
  is_by_number = strcmp(words[1], "by_number") == 0;
  strcmp(words[2], "batch") == 0 ? use_batch(atoi(words[3])) : use_arena(words[2]);
}
