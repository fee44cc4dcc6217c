// Another preloaded library, which looks up the next malloc late and counts the calls of one size.
#include <dlfcn.h>

#include "zoo.h"

static int seen;

void* malloc(size_t size) {
  static void* (*next)(size_t);
  if (!next || size == 32) next = dlsym(RTLD_NEXT, "malloc");
  seen += size == 32;
  return next(size);
}

__attribute__((destructor)) static void end(void) {
  if (seen) dprintf(1, "interposer saw %d\n", seen);
}
