// A native library that allocates while it is being loaded.
#include <stdlib.h>

void* table;

__attribute__((constructor)) static void make_table(void) { table = malloc(70013); }
