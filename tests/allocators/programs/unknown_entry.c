// Stands for a fork of jemalloc with one more function that allocates.
#include "workload.h"

void* je_malloc_default(size_t size);
void* je_malloc(size_t size);
void je_free(void* block);

SITE void* je_malloc_in_zone(size_t size) { return je_malloc_default(size); }

SITE void load(void) {
  je_free(je_malloc(10));
  je_free(je_malloc_in_zone(10));
}

WORKLOAD(load)
