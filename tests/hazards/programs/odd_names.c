// A function, a source file and a thread whose names hold markup, a terminal escape and bytes that are not UTF-8.
#include "zoo.h"

static SITE void odd(void) __asm__("\"fn</script>\033[31m\377\"");

static void* run(void* unused) {
  pthread_setname_np(pthread_self(), "t</b>\033[2J\376");
  odd();
  return unused;
}

int main(void) { join(start_thread(run, NULL)); }

#line 1 "file</script>\033[32m\375.c"
static void odd(void) { CHECK(malloc(123456)); }
