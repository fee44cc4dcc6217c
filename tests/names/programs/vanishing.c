// Deletes libgone.so before the tracer starts. It bypasses libc, as any hook would start the tracer.
#include <fcntl.h>
#include <sys/syscall.h>

__attribute__((constructor)) static void vanish(void) {
#if defined(__x86_64__)
  long result = SYS_unlinkat;
  __asm__ volatile("syscall" : "+a"(result) : "D"((long)AT_FDCWD), "S"("libgone.so"), "d"(0L) : "rcx", "r11", "memory");
#else
  register long number __asm__("x8") = SYS_unlinkat;
  register long result __asm__("x0") = AT_FDCWD;
  register const char* path __asm__("x1") = "libgone.so";
  register long flags __asm__("x2") = 0;
  __asm__ volatile("svc 0" : "+r"(result) : "r"(number), "r"(path), "r"(flags) : "memory");
#endif
}
