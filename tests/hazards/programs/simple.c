// Ten blocks, three getpid calls and nothing else, not even stdio. Exits with the status that it is given.
#include "zoo.h"

BATCH(load)

SITE void ask_pid(void) {
  for (int i = 0; i < 3; ++i) getpid();
}

int main(int argc, char** argv) {
  load(10, 32, 2);
  ask_pid();
  CHECK(write(1, "simple\n", 7) == 7);
  return argc > 1 ? atoi(argv[1]) : 0;
}
