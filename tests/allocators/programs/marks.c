/* Uses all of tracelens.h, in the common part of C99 and C++. Arguments: where to write a snapshot, and how many more
 * marks to set. */
#include <errno.h>
#include <stdio.h>
#include <stdlib.h>
#include <tracelens.h>

static void* volatile kept;

int main(int count, char** words) {
  int result = 0;
  int more = count > 2 ? atoi(words[2]) : 0;
  tracelens_mark("start");
  kept = malloc(1000000);
  tracelens_pool_allocate(&more, kept, 600);
  tracelens_mark("<loaded>");
  errno = 0;
  result = tracelens_snapshot(count > 1 ? words[1] : "snapshot.json");
  tracelens_pool_free(&more, kept);
  tracelens_pool_release(&more);
  free(kept);
  while (more-- > 0) tracelens_mark("again");
  tracelens_mark("end");
  return printf("%d %d\n", result, errno) < 0;
}
