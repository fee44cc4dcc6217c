#pragma once

#include <pthread.h>
#include <stdint.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>

#define APART __attribute__((noipa, unused)) static
#define CHECK(condition) ((condition) ? (void)0 : (fprintf(stderr, "line %d: %s\n", __LINE__, #condition), abort()))

// Makes the compiler believe that the value is used, and hold it until here.
#define USE(value) __asm__ volatile("" : : "r"(value) : "memory")

struct scenario {
  const char* name;
  void (*run)(void);
};
#define SCENARIO(name) \
  { #name, name }

#define MAIN(...)                                                         \
  int main(int count, char** words) {                                     \
    static const struct scenario all[] = {__VA_ARGS__};                   \
    for (size_t at = 0; count > 1 && at < sizeof all / sizeof *all; ++at) \
      if (strcmp(all[at].name, words[1]) == 0) return all[at].run(), 0;   \
    return 2;                                                             \
  }

APART pthread_t start_thread(void* (*function)(void*), void* argument) {
  pthread_t thread;
  CHECK(pthread_create(&thread, NULL, function, argument) == 0);
  return thread;
}

// Tells the test that it may act, and waits for its line. False once it has hung up.
APART int await_test(void) {
  char line;
  CHECK(write(1, "ready\n", 6) == 6);
  return read(0, &line, 1) == 1;
}
