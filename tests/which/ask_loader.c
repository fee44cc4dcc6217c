// Prints the file in which the running program really finds each function.
#include <dlfcn.h>
#include <stdio.h>
#include <stdlib.h>
#include <unistd.h>

#ifdef OLD_REALPATH
__asm__(".symver realpath, realpath@" OLD_REALPATH);
#endif

static void show(const char* name, void* function) {
  Dl_info info;
  if (dladdr(function, &info) != 0) printf("%s %s\n", name, info.dli_fname);
}

int main(void) {
  show("getpid", (void*)getpid);
  show("malloc", (void*)malloc);
  show("realpath", (void*)realpath);
  return 0;
}
