// A plug-in that loads another, which only its own RUNPATH can find.
#include <dlfcn.h>

#include "zoo.h"

SITE void run_plugin(void) {
  void* inner = dlopen("libinner.so", RTLD_NOW);
  CHECK(inner);
  ((void (*)(void))dlsym(inner, "run_plugin"))();
}
