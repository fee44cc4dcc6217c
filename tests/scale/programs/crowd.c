// Blocks whose addresses agree in their low bits, and more of them than a byte can count. It keeps ten.
#include <stdlib.h>

// With glibc's header they lie 64 KiB apart.
enum { kBlocks = 1200, kSize = (64 << 10) - 16 };

int main(void) {
  static void* volatile blocks[kBlocks];
  for (int round = 0; round < 3; ++round) {
    for (int number = 0; number < kBlocks; ++number) blocks[number] = malloc(kSize);
    for (int number = round == 2 ? 10 : 0; number < kBlocks; ++number) free(blocks[number]);
  }
}
