// Allocates under generated x86-64 code that keeps no frame pointer.
// It reaches libgcc_s by dlopen, or with -DLINKED directly.
#include <dlfcn.h>
#include <execinfo.h>
#include <stdint.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/mman.h>

enum { kPage = 4096, kFunctions = 3000, kSpacing = 64 };

void __register_frame(void*);
void __deregister_frame(void*);
static void (*register_frame)(void*);
static void (*deregister_frame)(void*);

void* volatile kept;
static size_t size;

struct __attribute__((packed)) Table {
  unsigned char common[24];
  uint32_t length, link;
  uint64_t start, bytes;
  unsigned char instructions[8];
  uint32_t end;
};

// The function clears the frame pointer, makes room for `pairs` pairs of words, and calls its argument.
static void generate(unsigned char* code, struct Table* table, int pairs) {
  const unsigned char room = 16 * pairs;
  const unsigned char body[] = {0x55, 0x31, 0xed, 0x48, 0x83, 0xec, room, 0xff, 0xd7,  // push rbp; xor; sub; call
                                0x48, 0x83, 0xc4, room, 0x5d, 0xc3};
  *table = (struct Table){{20, 0, 0, 0, 0, 0, 0, 0, 1, 0, 1, 0x78, 16, 0x0c, 7, 8, 0x90, 1},
                          28,
                          28,
                          (uintptr_t)code,
                          sizeof body,
                          {0x47, 0x0e, room + 16, 0x86, 2},
                          0};
  memcpy(code, body, sizeof body);
}

static void allocate(void) { kept = malloc(size); }

__attribute__((noinline)) static void enter(void* code, size_t bytes) {
  size = bytes;
  ((void (*)(void (*)(void)))code)(allocate);
}

static void count_frames(void) {
  void* frames[32];
  printf("%d\n", backtrace(frames, 32));
}

int main(void) {
#ifdef LINKED
  register_frame = __register_frame;
  deregister_frame = __deregister_frame;
#else
  printf("%s\n", dlsym(RTLD_DEFAULT, "__register_frame") == NULL ? "missing" : "found");
  void* unwinder = dlopen("libgcc_s.so.1", RTLD_NOW | RTLD_LOCAL);
  register_frame = dlsym(unwinder, "__register_frame");
  deregister_frame = dlsym(unwinder, "__deregister_frame");
#endif
  const int flags = MAP_PRIVATE | MAP_ANONYMOUS;
  unsigned char* code = mmap(NULL, kFunctions * kSpacing, PROT_READ | PROT_WRITE | PROT_EXEC, flags, -1, 0);
  static struct Table tables[kFunctions];

  generate(code, tables, 1);
  enter(code, 1001);  // Before its table is registered.
  register_frame(tables);
  enter(code, 1002);
  ((void (*)(void (*)(void)))code)(count_frames);
  deregister_frame(tables);
  enter(code, 1001);

  // Another function takes the same address.
  generate(code, tables, 3);
  register_frame(tables);
  enter(code, 1004);
  deregister_frame(tables);

  for (int number = 0; number < kFunctions; ++number) {
    generate(code + number * kSpacing, tables + number, number % 5);
    register_frame(tables + number);
  }
  for (int number = 0; number < kFunctions; ++number) enter(code + number * kSpacing, 1005);
  for (int number = kFunctions; number-- > 0;) deregister_frame(tables + number);

  // A program that never throws can free a table without a word.
  struct Table* freed = mmap(NULL, kPage, PROT_READ | PROT_WRITE, flags, -1, 0);
  generate(code, freed, 2);
  register_frame(freed);
  mprotect(freed, kPage, PROT_NONE);
  enter(code, 1001);
}
