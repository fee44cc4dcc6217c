// Uses the program's unwinder in every way, and prints which library provides it.
#include <dlfcn.h>
#include <execinfo.h>

#include "zoo.h"

BATCH(while_unwinding)
BATCH(after_catching)

namespace {

struct Cleanup {
  const char* reason;
  ~Cleanup() {
    while_unwinding(1, 50, 1);
    puts(reason);
  }
};

void* exits(void*) {
  Cleanup cleanup{"pthread_exit"};
  pthread_exit(nullptr);
}

void* is_cancelled(void*) {
  Cleanup cleanup{"pthread_cancel"};
  pthread_cancel(pthread_self());
  pthread_testcancel();
  return nullptr;
}

}  // namespace

SITE void throws() {
  Cleanup cleanup{"throw"};
  throw 7;
}

int main() {
  try {
    throws();
  } catch (int) {
    after_catching(2, 60, 1);
  }
  join(start_thread(exits, nullptr));
  join(start_thread(is_cancelled, nullptr));

  void* frames[64];
  printf("backtrace: %d frames\n", backtrace(frames, 64));
  const char* const names[] = {"_Unwind_RaiseException", "_Unwind_Resume", "_Unwind_Backtrace", "backtrace"};
  for (const char* name : names) {
    Dl_info provider;
    CHECK(dladdr(dlsym(RTLD_DEFAULT, name), &provider));
    printf("%s: %s\n", name, provider.dli_fname);
  }
}
