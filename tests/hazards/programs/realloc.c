// Each outcome of realloc. Uses no other memory, so the totals are known too.
#include "zoo.h"

#pragma GCC diagnostic ignored "-Wuse-after-free"

SITE void* first_of_failed(void) { return malloc(100); }
SITE void* failed(void* block, size_t huge) { return realloc(block, huge); }
SITE void* from_null(void) { return realloc(NULL, 200); }
SITE void* grown(void* block) { return realloc(block, 1 << 20); }
SITE void* shrunk(void* block) { return realloc(block, 50); }
SITE void* first_of_emptied(void) { return malloc(300); }
SITE void* emptied(void* block) { return realloc(block, 0); }

int main(void) {
  char* kept = strcpy(first_of_failed(), "kept");
  CHECK(!failed(kept, (size_t)1 << 62) && is(kept, "kept"));
  void* freed_after_failing = first_of_failed();
  CHECK(!failed(freed_after_failing, (size_t)1 << 62));
  free(freed_after_failing);

  CHECK(is(shrunk(grown(strcpy(from_null(), "moves"))), "moves"));
  free(emptied(first_of_emptied()));  // NULL from glibc, an empty block from musl.
}
