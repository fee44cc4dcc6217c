// Drops the blocks of one of jemalloc's arenas with the command that the argument names, or keeps them.
#include <jemalloc/jemalloc.h>
#include <stdio.h>

void* volatile kept;

int main(int count, char** words) {
  unsigned arena = 0;
  size_t bytes = sizeof arena;
  if (count != 2 || mallctl("arenas.create", &arena, &bytes, NULL, 0) != 0) return 1;
  kept = mallocx(5000, MALLOCX_ARENA(arena) | MALLOCX_TCACHE_NONE);
  char command[64];
  snprintf(command, sizeof command, "arena.%u.%s", arena, words[1]);
  if (mallctl(command, NULL, NULL, NULL, 0) != 0) return 1;
  if (words[1][0] != 'p') kept = NULL;
}
