// Mixes jemalloc's own functions with the standard ones, as its manual allows and Redis and folly do.
#include <jemalloc/jemalloc.h>

#include "zoo.h"

SITE void freed_by_sdallocx(void) { sdallocx(malloc(100), 100, 0); }
SITE void freed_by_dallocx(void) { dallocx(malloc(200), 0); }
SITE void from_mallocx(void) { free(mallocx(300, 0)); }
SITE void moved_by_rallocx(void) { free(rallocx(malloc(400), 40000, 0)); }

int main(void) {
  freed_by_sdallocx();
  freed_by_dallocx();
  from_mallocx();
  moved_by_rallocx();
}
