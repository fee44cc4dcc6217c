// Prints a checksum of its own code, which it finds in the way that STYLE names. The code has a malloc in it.
#include <link.h>
#include <sys/auxv.h>

#include "workload.h"

#define HIDDEN __attribute__((visibility("hidden")))
// The compiler drops the styles that are not in use.
#define STYLE_OF_CHECK static inline __attribute__((unused))
#define IN_RANGE __attribute__((noinline, section("checked")))

// What a FIPS module has around its code. They keep their order with -fno-toplevel-reorder.
asm(".pushsection .text\nmodule_text_start:\n.popsection");
STYLE_OF_CHECK int FIPS_first(void) { return 1; }
#ifdef ALLOCATOR_INSIDE
#include "own_malloc.h"
#endif
STYLE_OF_CHECK int FIPS_last(void) { return 2; }
asm(".pushsection .text\nmodule_text_end:\nnop\n.popsection");
#ifndef ALLOCATOR_INSIDE
#include "own_malloc.h"
#endif

typedef const unsigned char Code[];
extern Code __executable_start, etext, _start, _init, _fini;
extern HIDDEN Code __start_checked, __stop_checked, module_text_start, module_text_end;
extern HIDDEN const Elf64_Ehdr __ehdr_start;

static uint64_t checksum;

STYLE_OF_CHECK void add(const void* start, const void* end) {
  for (const unsigned char* byte = start; byte != end; ++byte) checksum = checksum * 31 + *byte;
}

STYLE_OF_CHECK void add_segments(uintptr_t bias, const Elf64_Phdr* headers, size_t count) {
  for (size_t number = 0; number < count; ++number) {
    if (headers[number].p_type != PT_LOAD || !(headers[number].p_flags & PF_X)) continue;
    const char* start = (const char*)bias + headers[number].p_vaddr;
    add(start, start + headers[number].p_filesz);
  }
}

STYLE_OF_CHECK int add_module(struct dl_phdr_info* module, size_t size, void* unused) {
  (void)size;
  (void)unused;
  add_segments(module->dlpi_addr, module->dlpi_phdr, module->dlpi_phnum);
  return 1;
}

// As an unwinder does.
STYLE_OF_CHECK int count_loaded_segments(struct dl_phdr_info* module, size_t size, void* unused) {
  (void)size;
  (void)unused;
  for (size_t number = 0; number < module->dlpi_phnum; ++number)
    checksum += module->dlpi_phdr[number].p_type == PT_LOAD;
  return 1;
}

STYLE_OF_CHECK void linker_symbols(void) { add(__executable_start + 4096, etext); }
STYLE_OF_CHECK void init_to_fini(void) { add(_init, _fini); }
STYLE_OF_CHECK void start_and_length(void) { add(_start, _start + 1024); }
STYLE_OF_CHECK void section(void) { add(__start_checked, __stop_checked); }
STYLE_OF_CHECK void labels(void) { add(module_text_start, module_text_end); }
STYLE_OF_CHECK void functions(void) { add(FIPS_first, FIPS_last); }
STYLE_OF_CHECK void loader(void) { dl_iterate_phdr(add_module, NULL); }
STYLE_OF_CHECK void unwinder(void) { dl_iterate_phdr(count_loaded_segments, NULL); }
STYLE_OF_CHECK void first_byte(void) { checksum = *(const volatile unsigned char*)malloc; }

STYLE_OF_CHECK void table(void) {
  static const void* volatile bounds[] = {_start, etext};
  add(bounds[0], bounds[1]);
}

STYLE_OF_CHECK void own_header(void) {
  const char* start = (const char*)&__ehdr_start;
  add_segments((uintptr_t)start, (const Elf64_Phdr*)(start + __ehdr_start.e_phoff), __ehdr_start.e_phnum);
}

STYLE_OF_CHECK void kernel(void) {
  const Elf64_Phdr* headers = (const Elf64_Phdr*)getauxval(AT_PHDR);
  add_segments((uintptr_t)headers - headers->p_vaddr, headers, getauxval(AT_PHNUM));
}

STYLE_OF_CHECK void maps(void) {
  FILE* file = fopen("/proc/self/maps", "r");
  char line[4096];
  while (fgets(line, sizeof line, file) && !strstr(line, "r-xp")) {
  }
  void *start, *end;
  CHECK(sscanf(line, "%p-%p", &start, &end) == 2);
  add(start, end);
}

BATCH(load)

static void work(void) {
  load(10, 32, 2);
  STYLE();
  printf("%lx\n", checksum);
}

WORKLOAD(work)
