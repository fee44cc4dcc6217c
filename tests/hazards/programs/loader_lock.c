// Allocates inside the parts of libc that an unwinder would call itself, while a plug-in comes and goes.
#include <dlfcn.h>
#include <link.h>

#include "zoo.h"

enum { kRounds = 100 };

BATCH(in_phdr_callback)
BATCH(in_awaited_thread)

static void* awaited(void* unused) {
  in_awaited_thread(1, 34, 0);
  return unused;
}

static int callback(struct dl_phdr_info* module, size_t size, void* waits) {
  in_phdr_callback(1, 33, 0);
  if (waits) join(start_thread(awaited, NULL));
  return module && size;
}

static void* iterate(void* unused) {
  for (int i = 0; i < kRounds; ++i) dl_iterate_phdr(callback, NULL);
  return unused;
}

// The thread's first allocation happens with its own descriptor locked.
SITE void* ask_own_stack(void* unused) {
  pthread_attr_t attributes;
  CHECK(pthread_getattr_np(pthread_self(), &attributes) == 0);
  pthread_attr_destroy(&attributes);
  return unused;
}

int main(int argc, char** argv) {
  CHECK(argc == 2);
  ask_own_stack(NULL);
  join(start_thread(ask_own_stack, NULL));
  dl_iterate_phdr(callback, argv);
  pthread_t iterator = start_thread(iterate, NULL);
  for (int i = 0; i < kRounds; ++i) {
    void* plugin = dlopen(argv[1], RTLD_NOW);
    CHECK(plugin);
    join(start_thread(dlsym(plugin, "touch_storage"), NULL));
    CHECK(dlclose(plugin) == 0);
  }
  join(iterator);
}
