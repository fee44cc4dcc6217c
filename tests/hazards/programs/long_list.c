// usage: long_list BLOCKS      Says who it is, waits for the end of its input, and keeps so many small blocks.
#include "zoo.h"

int main(int count, char** words) {
  static void* volatile head;
  CHECK(count > 1);
  printf("%d %d\n", getpid(), collector_pid());
  fflush(stdout);
  getchar();
  for (long left = atol(words[1]); left > 0; --left) {
    void** block = malloc(sizeof *block);
    *block = head;
    head = block;
  }
  return 0;
}
