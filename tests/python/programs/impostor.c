// Exports what an interpreter of the version VERSION would, but has none of its structures.
#include <stdlib.h>

const unsigned long Py_Version = VERSION;
char PyCode_Type[512];
char PyType_Type[512];
char _PyRuntime[512];
static void* volatile kept;

const char* Py_GetVersion(void) { abort(); }
const char* _PyMem_GetCurrentAllocatorName(void) { abort(); }
void* PyGILState_GetThisThreadState(void) { abort(); }
int Py_IsInitialized(void) { abort(); }

int main(void) {
  kept = malloc(100);
  return 0;
}
