// Loads, runs and unloads each plug-in that is named. Options apply to those that follow them.
#include <dlfcn.h>

#include "zoo.h"

SITE void visit(const char* path, int flags, int expects_same_address) {
  static void* previous;
  void* plugin = dlopen(path, flags);
  if (!plugin) fail(path, 0, dlerror());
  void (*run)(void) = dlsym(plugin, "run_plugin");
  CHECK(!expects_same_address || !previous || previous == run);
  previous = run;
  run();
  CHECK(dlclose(plugin) == 0);
}

int main(int argc, char** argv) {
  int flags = RTLD_NOW;
  int expects_same_address = 0;
  for (int i = 1; i < argc; ++i) {
    if (is(argv[i], "--same-address")) {
      expects_same_address = 1;
    } else if (is(argv[i], "--deepbind")) {
      flags |= RTLD_DEEPBIND;
    } else if (is(argv[i], "--lazy")) {
      flags ^= RTLD_NOW | RTLD_LAZY;
    } else if (is(argv[i], "--rename")) {
      CHECK(rename(argv[i + 1], argv[i + 2]) == 0);
      i += 2;
    } else if (is(argv[i], "--chdir")) {
      CHECK(chdir(argv[++i]) == 0);
    } else {
      visit(argv[i], flags, expects_same_address);
    }
  }
}
