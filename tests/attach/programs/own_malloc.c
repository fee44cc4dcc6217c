// It has a malloc of its own, which the plug-in must reach.
#include <stdio.h>
#include <string.h>

char* plugin_copy(const char* text);

static _Alignas(16) char heap[1 << 20];
static size_t used;

void* malloc(size_t size) { return heap + (used += (size + 15) / 16 * 16) - (size + 15) / 16 * 16; }
void free(void* block) { (void)block; }

int main(void) {
  const char* copy = plugin_copy("text");
  puts("ready");
  return copy >= heap && copy < heap + sizeof heap ? 0 : 1;
}
