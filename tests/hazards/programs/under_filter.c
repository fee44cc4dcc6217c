// usage: under_filter ANSWER CALLS PROGRAM...     Runs a program under a filter that forbids those calls.
#include "filter.h"

int main(int count, char** words) {
  CHECK(count > 3);
  install_filter("prctl", words[2], answer_named(words[1]), SECCOMP_RET_ALLOW);
  execvp(words[3], words + 3);
  return 98;
}
