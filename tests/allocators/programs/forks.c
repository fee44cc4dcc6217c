// A child that keeps a block only through one that it has inherited, and loses another.
#include "workload.h"

static void** volatile inherited;

SITE void keeps(void) { *inherited = malloc(100); }
SITE void loses(void) { memset(malloc(200), 1, 200); }

int main(void) {
  inherited = calloc(1, 64);
  void* spare = malloc(50);
  const pid_t child = fork();
  if (child == 0) {
    free(spare);
    keeps();
    loses();
    scrub_stack();
    exit(0);
  }
  await_exit(child, 0);
  free(spare);
}
