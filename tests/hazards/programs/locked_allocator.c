// The program's own malloc maps memory while it holds its lock, and that is each thread's first event.
#include <sys/mman.h>

#include "zoo.h"

static _Thread_local volatile int is_locked;

void* malloc(size_t bytes) {
  if (is_locked) _exit(98);  // A real lock would hang here.
  is_locked = 1;
  size_t* block = mmap(NULL, 16 + bytes, PROT_READ | PROT_WRITE, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0);
  block[0] = bytes;
  is_locked = 0;
  return block + 2;
}
void* calloc(size_t count, size_t bytes) { return malloc(count * bytes); }
void* realloc(void* old, size_t bytes) {
  const size_t old_bytes = old != NULL ? ((size_t*)old)[-2] : 0;
  void* block = malloc(bytes);
  return old_bytes != 0 ? memcpy(block, old, old_bytes < bytes ? old_bytes : bytes) : block;
}
void free(void* block) { (void)block; }

SITE void* in_thread(void* unused) {
  (void)unused;
  return malloc(100);
}

int main(void) { join(start_thread(in_thread, NULL)); }
