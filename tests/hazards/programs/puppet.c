// Prints its pid and its collector's. Then, for each number on stdin, allocates that many batches.
#include "zoo.h"

BATCH(on_request)

int main(void) {
  printf("%d %d\n", getpid(), collector_pid());
  fflush(stdout);
  for (int times = 0; scanf("%d", &times) == 1;) {
    while (times-- > 0) on_request(1000, 100, 1);
    puts("done");
    fflush(stdout);
  }
}
