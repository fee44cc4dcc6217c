// Waits until it has no child left, as a container's first process often does.
#include "zoo.h"

int main(void) {
  for (int i = 0; i < 3; ++i) {
    if (fork() == 0) _exit(0);
  }
  int reaped = 0;
  while (wait(NULL) > 0) ++reaped;
  printf("reaped %d\n", reaped);
}
