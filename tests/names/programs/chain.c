// A known stack: inner, inlined into middle, under outer. With -DLIBRARY it has no main.
#include <stdlib.h>

void* volatile kept;

static inline __attribute__((always_inline)) void inner(void) { kept = malloc(4321); }

static __attribute__((noinline)) void middle(void) { inner(); }

__attribute__((noinline)) void outer(void) { middle(); }

#ifndef LIBRARY
int main(void) { outer(); }
#endif
