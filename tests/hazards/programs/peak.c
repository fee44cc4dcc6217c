// The peak is 7,000 bytes, at a moment when neither the first site nor the last holds its own maximum.
#include "zoo.h"

SITE void* before_peak(void) { return malloc(1000); }
SITE void* at_peak(void) { return malloc(6000); }
SITE void* after_peak(void) { return malloc(2500); }
BATCH(short_lived)

int main(void) {
  void* early[3];
  for (int i = 0; i < 3; ++i) early[i] = before_peak();
  free(early[0]);
  free(early[1]);
  void* large = at_peak();
  free(early[2]);
  free(large);
  void* late = after_peak();
  short_lived(4, 10, 0);
  free(late);
}
