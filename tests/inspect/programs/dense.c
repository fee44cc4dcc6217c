// 32 MB of nothing but pointers, all reachable, and one lost block.
#include <stdlib.h>
#include <unistd.h>

void** rows[1000];

int main(void) {
  for (int row = 0; row < 1000; ++row) rows[row] = calloc(4000, sizeof(void*));
  for (int row = 0; row < 1000; ++row) {
    for (int column = 0; column < 4000; ++column) rows[row][column] = rows[(row + column) % 1000];
  }
  if (calloc(1, 77) == NULL) return 1;
  char line;
  while (write(1, "ready\n", 6) == 6 && read(0, &line, 1) == 1) continue;
  return 0;
}
