#include <dlfcn.h>
#include <stdio.h>

__attribute__((weak)) void __lsan_enable(void);
__attribute__((weak)) void __lsan_do_leak_check(void);

int main(void) {
  printf("%d %d", __lsan_enable != NULL, __lsan_do_leak_check != NULL);
  const char* names[] = {"__lsan_init", "__asan_init", "__lsan_do_leak_check", "__lsan_do_recoverable_leak_check"};
  for (int at = 0; at < 4; ++at) printf(" %d", dlsym(RTLD_DEFAULT, names[at]) != NULL);
  puts("");
}
