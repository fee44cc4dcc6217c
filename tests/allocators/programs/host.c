// Loads a workload and runs it. With a second argument, it unloads it and does so again that many times.
#include <dlfcn.h>

#include "workload.h"

int main(int count, char** words) {
  for (int again = count > 2 ? atoi(words[2]) : 0; again >= 0; --again) {
    void* plugin = dlopen(words[1], RTLD_NOW);
    if (!plugin) puts(dlerror());
    CHECK(plugin);
    ((void (*)(void))dlsym(plugin, "run_plugin"))();
    if (again > 0) CHECK(dlclose(plugin) == 0);
  }
}
