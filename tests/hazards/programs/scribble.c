// A child overwrites its rings, with the byte that the argument gives or at random, and goes on allocating.
#include <sys/mman.h>

#include "zoo.h"

BATCH(before_scribbling)
BATCH(after_scribbling)
BATCH(in_parent)

// Only the pages in use: the rest of a large mapping would take long to fill.
static int scribble_over(unsigned char* start, unsigned char* end, const char* pattern) {
  int pages = 0;
  const size_t page = getpagesize();
  for (unsigned char resident = 0; start < end; start += page) {
    if (mincore(start, page, &resident) != 0 || !(resident & 1)) continue;
    for (size_t i = 0; i < page; ++i) start[i] = is(pattern, "random") ? rand() : atoi(pattern);
    ++pages;
  }
  return pages;
}

static void scribble(const char* pattern) {
  char line[512];
  int pages = 0;
  FILE* maps = fopen("/proc/self/maps", "r");
  while (fgets(line, sizeof line, maps)) {
    void *start, *end;
    if (!strstr(line, "/memfd:tracelens-rings") || !strstr(line, " rw")) continue;
    CHECK(sscanf(line, "%p-%p", &start, &end) == 2);
    pages += scribble_over(start, end, pattern);
  }
  CHECK(pages > 0 || !collector_pid());
}

int main(int argc, char** argv) {
  CHECK(argc == 2);
  in_parent(100, 10, 1);
  pid_t child = fork();
  if (child == 0) {
    before_scribbling(100, 20, 2);
    usleep(300000);  // The collector reads these first.
    scribble(argv[1]);
    usleep(100000);
    after_scribbling(500000, 30, 0);
    return 0;
  }
  await_exit(child, 0);
  in_parent(100, 10, 1);
  puts("survived");
}
