// Mutual recursion as deep as the argument says, in an order that never repeats. Each level allocates twice.
#include "zoo.h"

static unsigned seed = 1;

SITE void right(int depth);

SITE void left(int depth) {
  free(malloc(1));
  if (depth > 1) (rand_r(&seed) % 2 ? left : right)(depth - 1);
  free(malloc(2));
}

SITE void right(int depth) {
  free(malloc(3));
  if (depth > 1) (rand_r(&seed) % 2 ? left : right)(depth - 1);
  free(malloc(4));
}

int main(int argc, char** argv) { left(atoi(argv[argc - 1])); }
