#include <stddef.h>

void* g_slice_alloc(size_t size);

int main(void) { return g_slice_alloc(24) == NULL; }
