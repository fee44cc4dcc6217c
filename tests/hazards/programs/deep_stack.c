// Allocates under as many frames as each argument says: 1 byte for the first argument, 2 for the second...
#include "zoo.h"

SITE void descend(int depth, size_t size) {
  if (depth > 1) {
    descend(depth - 1, size);
  } else {
    free(malloc(size));
  }
}

int main(int argc, char** argv) {
  for (int i = 1; i < argc; ++i) descend(atoi(argv[i]), i);
}
