// Keeps many values in scratch registers across calls of an allocator in the same file, as gcc -O2 lets it.
#include "workload.h"

#define NO_ERRNO
#include "own_malloc.h"

typedef double Vector __attribute__((vector_size(32)));

__attribute__((noinline)) static void mix(long seed) {
  long a = seed, b = a * 3, c = b * 5, d = c * 7, e = d * 11, f = e * 13, g = f * 17, h = g * 19, i = h * 23,
       j = i * 29;
  Vector x = {seed, 2, 3, 4}, y = x * x, z = y + x;
  for (int round = 0; round < 1000; ++round) {
    char* block = malloc(24);
    a ^= b + round, b ^= c + 1, c ^= d + 2, d ^= e + 3, e ^= f + 4, f ^= g + 5, g ^= h + 6, h ^= i + 7, i ^= j + 8;
    j ^= a & 0xffff;
    x += y / 1024, y += z / 1024, z -= x / 1024;
    *block = (char)a;
    free(block);
  }
  printf("%ld %ld %ld %ld %ld %ld %ld %ld %ld %ld %a %a %a\n", a, b, c, d, e, f, g, h, i, j, x[0], y[2], z[3]);
}

int main(int count, char** words) {
  setvbuf(stdout, NULL, _IONBF, 0);
  (void)words;
  mix(count);
}
