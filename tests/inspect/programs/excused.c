// LeakSanitizer's interface, used as a program does that may be built with or without the sanitizer.
#include <errno.h>
#include <sys/wait.h>

#include "blocks.h"

#define WEAK __attribute__((weak))
WEAK void __lsan_ignore_object(const void*);
WEAK void __lsan_disable(void);
WEAK void __lsan_enable(void);
WEAK void __lsan_register_root_region(const void*, size_t);
WEAK void __lsan_unregister_root_region(const void*, size_t);
WEAK int __lsan_do_recoverable_leak_check(void);

#ifdef IN_VARIABLE
const char* suppressions = "leak:by_default\n";
#else
#define suppressions "leak:by_default\n"
#endif
const char* __lsan_default_suppressions(void) { return suppressions; }

static void ignored(void) {
  __lsan_ignore_object(list(3, 32));
  __lsan_ignore_object((char*)malloc(100000) + 70000);
  __lsan_ignore_object((char*)malloc(1 << 20) + 700000);
  __lsan_ignore_object(&errno);
  lose(70);
}

static void ignored_until_freed(void) {
  void* block = malloc(70);
  __lsan_ignore_object(block);
  free(block);
  lose(70);
}

static void* lose_some(void* unused) {
  lose(70);
  return unused;
}

static void disabled(void) {
  __lsan_disable();
  __lsan_disable();
  struct node* holder = list(1, 100);
  __lsan_enable();
  lose(200);
  pthread_join(start_thread(lose_some, NULL), NULL);
  __lsan_enable();
  holder->next = malloc(400);
  lose(800);
}

static void disabled_across_fork(void) {
  __lsan_disable();
  if (fork() != 0) {
    wait(NULL);
    _exit(0);
  }
  lose(200);
  __lsan_enable();
  lose(70);
}

static void root_regions(void) {
  void** regions[2];
  for (int at = 0; at < 2; ++at) {
    regions[at] = calloc(1, 1000);
    regions[at][5] = malloc(100 << at);
    __lsan_register_root_region(regions[at] + 4, 64);
  }
  __lsan_unregister_root_region(regions[1] + 4, 64);
  memset(regions, 0, sizeof regions);
  USE(regions);
}

APART void by_default(void) { list(3, 32); }

static void checks_after_one_test(void) {
  if (__lsan_ignore_object != NULL) CHECK(__lsan_do_recoverable_leak_check() == 0);
}

MAIN(SCENARIO(ignored), SCENARIO(ignored_until_freed), SCENARIO(disabled), SCENARIO(disabled_across_fork),
     SCENARIO(root_regions), SCENARIO(by_default), SCENARIO(checks_after_one_test))
