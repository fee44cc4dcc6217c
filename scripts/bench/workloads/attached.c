// For attach.py. It does what each line of its standard input says, and answers with a number.
#include <poll.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <time.h>
#include <unistd.h>

static double now_ns(void) {
  struct timespec time;
  clock_gettime(CLOCK_MONOTONIC, &time);
  return time.tv_sec * 1e9 + time.tv_nsec;
}

// The longest that a turn of a loop takes, with a nap of 100 microseconds in each, until the next line comes.
static double watch(void) {
  double longest = 0;
  struct pollfd input = {STDIN_FILENO, POLLIN, 0};
  for (double last = now_ns(); poll(&input, 1, 0) == 0;) {
    free(malloc(100));
    nanosleep(&(struct timespec){0, 100000}, NULL);
    const double time = now_ns();
    if (time - last > longest) longest = time - last;
    last = time;
  }
  getchar();
  return longest;
}

static double time_malloc(void) {
  enum { kPairs = 500000 };
  const double start = now_ns();
  for (int pair = 0; pair < kPairs; ++pair) free(malloc(16 + pair % 200));
  return (now_ns() - start) / kPairs;
}

// Formats a key, and replaces the table's entry for it.
static double time_table(void) {
  enum { kKeys = 100000, kSlots = 4096 };
  static char* slots[kSlots];
  const double start = now_ns();
  for (int number = 0; number < kKeys; ++number) {
    char key[64];
    snprintf(key, sizeof key, "customer/%d/order/%x", number % 977, number);
    unsigned hash = 0;
    for (const char* letter = key; *letter != '\0'; ++letter) hash = hash * 31 + *letter;
    free(slots[hash % kSlots]);
    slots[hash % kSlots] = strdup(key);
  }
  return (now_ns() - start) / kKeys;
}

int main(void) {
  for (char line[64]; fgets(line, sizeof line, stdin) != NULL; fflush(stdout)) {
    if (strcmp(line, "pid\n") == 0) printf("%d\n", getpid());
    if (strcmp(line, "watch\n") == 0) printf("%f\n", watch());
    if (strcmp(line, "malloc\n") == 0) printf("%f\n", time_malloc());
    if (strcmp(line, "table\n") == 0) printf("%f\n", time_table());
  }
}
