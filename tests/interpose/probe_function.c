// Asks whether libc has a recent function, in the two usual ways.
#include <dlfcn.h>
#include <stdio.h>

__attribute__((weak)) void preadv64v2(void);

int main(void) {
  printf("dlsym %d weak %d\n", dlsym(RTLD_DEFAULT, "preadv64v2") != NULL, preadv64v2 != NULL);
  return 0;
}
