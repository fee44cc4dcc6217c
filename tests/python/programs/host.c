// Loads Python as a plug-in, runs it twice, unloads it, and goes on allocating.
#include <dlfcn.h>
#include <stdlib.h>

static void* volatile kept;

__attribute__((noinline)) static void run_script(void* python) {
  ((void (*)(void))dlsym(python, "Py_Initialize"))();
  ((int (*)(const char*))dlsym(python, "PyRun_SimpleString"))(
      "def plugged_in():\n"
      "    for _ in ' ' * 1000: bytes(401)\n"
      "plugged_in()\n");
  ((void (*)(void))dlsym(python, "Py_Finalize"))();
}

__attribute__((noinline)) static void afterwards(void) { kept = malloc(4321); }

int main(int count, char** arguments) {
  void* python = dlopen(arguments[count - 1], RTLD_NOW | RTLD_GLOBAL);
  if (python == NULL) return 1;
  run_script(python);
  run_script(python);
  dlclose(python);
  afterwards();
  return 0;
}
