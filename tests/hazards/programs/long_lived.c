// What a server does for months: it forks for each request, and loads plug-ins that it has never loaded before.
#include <dlfcn.h>

#include "zoo.h"

BATCH(in_request)
BATCH(in_large_request)

static void fork_request(int is_large) {
  const pid_t child = fork();
  if (child == 0) {
    is_large ? in_large_request(1, 1 << 20, 0) : in_request(3, 10, 0);
    _exit(0);
  }
  await_exit(child, 0);
}

static void load_copy(const char* plugin, int number) {
  char path[64];
  snprintf(path, sizeof path, "./plugin-%d.so", number);
  CHECK(link(plugin, path) == 0);
  void* handle = dlopen(path, RTLD_NOW);
  CHECK(handle && dlclose(handle) == 0 && unlink(path) == 0);
  usleep(1000);
}

// COUNT [PLUGIN]
int main(int argc, char** argv) {
  for (int i = 0; i < atoi(argv[1]); ++i) argc > 2 ? load_copy(argv[2], i) : fork_request(i == 5);
  if (argc > 2) fork_request(0);
}
