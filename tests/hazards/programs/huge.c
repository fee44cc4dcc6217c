// Sizes and sums past 32 bits. The memory is never touched.
#include "zoo.h"

BATCH(one_huge)
BATCH(many_large)

int main(void) {
  one_huge(1, ((size_t)4 << 30) + 5, 0);
  many_large(9, (size_t)1 << 30, 5);
}
