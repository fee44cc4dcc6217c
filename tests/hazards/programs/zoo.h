// What the small programs share. Each checks its own results, so it fails untraced if it does not do what it claims.
#pragma once

#include <errno.h>
#include <pthread.h>
#include <signal.h>
#include <stdint.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/wait.h>
#include <unistd.h>

// A function that a test looks for in stacks: it keeps its frame and its plain name.
#if __has_attribute(noipa)
#define OWN_FRAME __attribute__((noipa))
#else
#define OWN_FRAME __attribute__((noinline))
#endif
#ifdef __cplusplus
#define SITE extern "C" OWN_FRAME
#else
#define SITE OWN_FRAME
#endif

#define CHECK(condition) ((condition) ? (void)0 : fail(__FILE__, __LINE__, #condition))

static inline void fail(const char* file, int line, const char* condition) {
  fprintf(stderr, "%s:%d: failed: %s (errno %d)\n", file, line, condition, errno);
  _exit(99);
}

// Defines a function that allocates `count` blocks and frees all but the first `kept`.
#define BATCH(name)                                  \
  SITE void name(int count, size_t size, int kept) { \
    for (int i = 0; i < count; ++i) {                \
      void* block = malloc(size);                    \
      CHECK(block);                                  \
      if (i >= kept) free(block);                    \
    }                                                \
  }

static inline int is(const char* text, const char* other) { return strcmp(text, other) == 0; }

static inline pthread_t start_thread(void* (*run)(void*), void* argument) {
  pthread_t thread;
  CHECK(pthread_create(&thread, NULL, run, argument) == 0);
  return thread;
}

static inline void join(pthread_t thread) { CHECK(pthread_join(thread, NULL) == 0); }

static inline void await_exit(pid_t child, int expected) {
  int status = 0;
  CHECK(child > 0 && waitpid(child, &status, 0) == child);
  CHECK(WIFEXITED(status) && WEXITSTATUS(status) == expected);
}

// 0 when the program is not traced.
static inline pid_t collector_pid(void) {
  const char* session = getenv("TRACELENS_SESSION");
  return session ? atoi(session) : 0;
}
