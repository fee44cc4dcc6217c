// Allocates inside libc, and in what libc calls back.
#include <dirent.h>
#include <regex.h>
#include <signal.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

#define SITE __attribute__((noipa))

void* kept;

SITE void by_strdup(void) { kept = strdup("text"); }
SITE void by_fopen(void) { kept = fopen("/dev/null", "r"); }
SITE void by_opendir(void) { kept = opendir("/"); }
SITE int by_asprintf(void) { return asprintf((char**)&kept, "%d", 42); }
SITE void by_setenv(void) { setenv("SOMETHING", "new", 1); }

SITE void by_regcomp(void) {
  static regex_t pattern;
  regcomp(&pattern, "a(b|c)*d", REG_EXTENDED);
}

SITE int compare(const void* left, const void* right) {
  kept = malloc(3);
  return *(const int*)left - *(const int*)right;
}

SITE void by_qsort(void) {
  int numbers[] = {5, 3, 9, 1, 7, 2, 8};
  qsort(numbers, 7, sizeof *numbers, compare);
}

SITE void handler(int number) { kept = malloc(number); }

SITE void by_signal(void) {
  signal(SIGUSR1, handler);
  raise(SIGUSR1);
}

SITE void work(void) {
  by_strdup(), by_fopen(), by_opendir(), by_asprintf(), by_setenv(), by_regcomp(), by_qsort(), by_signal();
}

int main(void) { work(); }
