// Alternates between frames that have an unwind table and frames that have only a frame pointer, as generated code
// does. It is compiled twice, with and without NO_TABLE.
#include <stdlib.h>

#define SITE __attribute__((noipa))

void with_table(int depth);
void without_table(int depth);

#ifdef NO_TABLE
SITE void without_table(int depth) {
  volatile char locals[200];
  locals[depth] = 1;
  with_table(depth - locals[depth]);
}
#else
SITE void with_table(int depth) {
  volatile char locals[100];
  locals[depth] = 0;
  depth == locals[depth] ? free(malloc(8)) : without_table(depth);
}

int main(void) {
  for (int round = 0; round < 30; ++round) with_table(1 + round % 3);
}
#endif
