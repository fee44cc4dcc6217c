// loader HOW LIBRARY...: loads each library, calls its `outer` and unloads it.
#include <dlfcn.h>
#include <fcntl.h>
#include <stdio.h>
#include <string.h>
#include <sys/mman.h>
#include <sys/sendfile.h>
#include <unistd.h>

static void* load(const char* how, const char* path) {
  if (strcmp(how, "path") == 0) return dlopen(path, RTLD_NOW);
  int file = open(path, O_RDONLY);
  if (strcmp(how, "memfd") == 0) {
    const int memory = memfd_create("plugin", 0);
    while (sendfile(memory, file, NULL, 1 << 20) > 0) {
    }
    close(file);
    file = memory;
  } else {
    unlink(path);
  }
  char name[64];
  snprintf(name, sizeof name, "/proc/self/fd/%d", file);
  void* library = dlopen(name, RTLD_NOW);
  close(file);
  return library;
}

int main(int count, char** words) {
  for (int number = 2; number < count; ++number) {
    void* library = load(words[1], words[number]);
    if (library == NULL) return 1;
    ((void (*)(void))dlsym(library, "outer"))();
    dlclose(library);
  }
}
