// Neither malloc nor getpid is a cancellation point, whatever a tracer does inside them.
#include "zoo.h"

BATCH(while_cancelled)

static int finished;

static void* run(void* count) {
  pthread_cancel(pthread_self());
  while_cancelled(atoi(count), 16, 1);
  getpid();
  finished = 1;
  return NULL;
}

int main(int argc, char** argv) {
  CHECK(argc == 2);
  join(start_thread(run, argv[1]));
  CHECK(finished);
}
