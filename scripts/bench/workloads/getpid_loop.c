// Calls getpid from ten frames down, and prints the nanoseconds that one call took.
#include <stdio.h>
#include <stdlib.h>
#include <time.h>
#include <unistd.h>

static double now_ns(void) {
  struct timespec time;
  clock_gettime(CLOCK_MONOTONIC, &time);
  return (double)time.tv_sec * 1e9 + (double)time.tv_nsec;
}

static __attribute__((noinline)) void descend(int levels) {
  levels > 0 ? descend(levels - 1) : (void)getpid();
  __asm__ volatile("");  // Keeps the frame.
}

int main(int count, char** words) {
  const long calls = count > 1 ? atol(words[1]) : 1;
  const double start = now_ns();
  for (long call = 0; call < calls; ++call) descend(9);
  printf("%f\n", (now_ns() - start) / (double)calls);
  return 0;
}
