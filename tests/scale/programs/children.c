// Each of 300 children makes the same one allocation, which has about an even chance of being sampled.
#include <stdlib.h>
#include <sys/wait.h>
#include <unistd.h>

int main(void) {
  free(malloc(100));
  for (int child = 0; child < 300; ++child) {
    if (fork() == 0) {
      free(malloc(400000));
      _exit(0);
    }
    wait(NULL);
  }
}
