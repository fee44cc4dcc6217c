// Allocates once through each of 2^18 stacks.
#include "zoo.h"

SITE void branch(unsigned path, int depth);
SITE void left(unsigned path, int depth) { branch(path, depth); }
SITE void right(unsigned path, int depth) { branch(path, depth); }

SITE void branch(unsigned path, int depth) {
  if (depth == 0) return free(malloc(8));
  (path >> (depth - 1) & 1 ? left : right)(path, depth - 1);
}

int main(void) {
  for (unsigned path = 0; path < 1 << 18; ++path) branch(path, 18);
  return 0;
}
