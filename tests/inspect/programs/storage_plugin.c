// The loader allocates a plug-in's thread-local storage on the heap.
static __thread void* volatile kept;

void keep_in_storage(void* block) { kept = block; }
