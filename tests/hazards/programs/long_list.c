// usage: long_list BLOCKS      Keeps so many small blocks.
#include "zoo.h"

int main(int count, char** words) {
  static void* volatile head;
  CHECK(count > 1);
  for (long left = atol(words[1]); left > 0; --left) {
    void** block = malloc(sizeof *block);
    *block = head;
    head = block;
  }
  return 0;
}
