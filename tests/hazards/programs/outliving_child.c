// Leaves a child that has closed its descriptors and lives until the named file appears, and with it the collector.
#include "zoo.h"

BATCH(in_parent)
BATCH(after_parent)

int main(int argc, char** argv) {
  CHECK(argc == 2);
  in_parent(3, 10, 1);
  if (fork() == 0) {
    for (int descriptor = 0; descriptor < 1024; ++descriptor) close(descriptor);
    for (int i = 0; i < 3000 && access(argv[1], F_OK) != 0; ++i) usleep(10000);
    after_parent(4, 20, 2);
    return 0;
  }
  puts("parent ends");
}
