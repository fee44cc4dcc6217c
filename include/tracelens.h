/* Tells tracelens about a program's pools, and lets the program set marks and take snapshots.
 *
 * Include it and link nothing. Where the program is not traced, each call costs a test and a branch.
 * All functions may be called from any thread. Define TRACELENS_DISABLE to compile them to nothing.
 *
 * This file is under the MIT licence, and may be copied into a project. */
#ifndef TRACELENS_H
#define TRACELENS_H

#include <stddef.h>

/* What follows, down to the functions, is private. The numbers never change. */
enum {
  tracelens_private_pool_allocate = 1,
  tracelens_private_pool_free = 2,
  tracelens_private_pool_release = 3,
  tracelens_private_mark = 4,
  tracelens_private_snapshot = 5,
  tracelens_private_snapshot_with_holders = 6
};

#ifdef __GNUC__
#define TRACELENS_PRIVATE_INLINE static __inline__ __attribute__((__always_inline__, __unused__))
#else
#define TRACELENS_PRIVATE_INLINE static inline
#endif

/* Or gcc warns that the memory behind a const pointer is not initialised. */
#if defined(__GNUC__) && !defined(__clang__) && __GNUC__ >= 11
#define TRACELENS_PRIVATE_UNREAD(argument) __attribute__((__access__(__none__, argument)))
#else
#define TRACELENS_PRIVATE_UNREAD(argument)
#endif

#ifdef __cplusplus
#define TRACELENS_PRIVATE_WORD(pointer) reinterpret_cast<size_t>(pointer)
#else
#define TRACELENS_PRIVATE_WORD(pointer) ((size_t)(pointer))
#endif

/* clang-format off */
#if defined(__GNUC__) && defined(__linux__) && defined(__LP64__) && (defined(__x86_64__) || defined(__aarch64__)) && \
    !defined(TRACELENS_DISABLE)

/* libtrace.so defines it. */
#ifdef __cplusplus
extern "C"
#endif
__attribute__((__weak__, __visibility__("default")))
int tracelens_request(int request, size_t first, size_t second, size_t third);

TRACELENS_PRIVATE_INLINE int tracelens_private_send(int request, size_t first, size_t second, size_t third) {
  int (*receiver)(int, size_t, size_t, size_t);
  int result = -1;
  /* In code that is not position-independent, the linker would settle a plain reference as null. */
#if defined(__PIC__)
  receiver = tracelens_request;
#elif defined(__x86_64__)
  __asm__(".weak tracelens_request\n\t"
          "{movq tracelens_request@GOTPCREL(%%rip), %0|mov %0, QWORD PTR [rip + tracelens_request@GOTPCREL]}"
          : "=r"(receiver));
#else
  __asm__(".weak tracelens_request\n\t"
          "adrp %0, :got:tracelens_request\n\t"
          "ldr %0, [%0, :got_lo12:tracelens_request]"
          : "=r"(receiver));
#endif
  if (__builtin_expect(!!receiver, 0)) {
    result = receiver(request, first, second, third);
    /* Keeps the call from becoming a jump, which would take the caller out of the stack. */
    __asm__ __volatile__("");
  }
  return result;
}

#else

TRACELENS_PRIVATE_INLINE int tracelens_private_send(int request, size_t first, size_t second, size_t third) {
  (void)request;
  (void)first;
  (void)second;
  (void)third;
  return -1;
}

#endif

/* `pool` has handed out `block`. Any address but null can stand for a pool. */
TRACELENS_PRIVATE_INLINE TRACELENS_PRIVATE_UNREAD(1) TRACELENS_PRIVATE_UNREAD(2)
void tracelens_pool_allocate(const void* pool, const void* block, size_t size) {
  tracelens_private_send(tracelens_private_pool_allocate, TRACELENS_PRIVATE_WORD(pool), TRACELENS_PRIVATE_WORD(block),
                         size);
}

/* Call it before the pool can hand the block out again. */
TRACELENS_PRIVATE_INLINE TRACELENS_PRIVATE_UNREAD(1) TRACELENS_PRIVATE_UNREAD(2)
void tracelens_pool_free(const void* pool, const void* block) {
  tracelens_private_send(tracelens_private_pool_free, TRACELENS_PRIVATE_WORD(pool), TRACELENS_PRIVATE_WORD(block), 0);
}

/* Frees all its blocks at once. The pool may be used again. */
TRACELENS_PRIVATE_INLINE TRACELENS_PRIVATE_UNREAD(1)
void tracelens_pool_release(const void* pool) {
  tracelens_private_send(tracelens_private_pool_release, TRACELENS_PRIVATE_WORD(pool), 0, 0);
}

/* Names this moment on the timeline. The first 256 bytes of the label are kept. */
TRACELENS_PRIVATE_INLINE
void tracelens_mark(const char* label) {
  tracelens_private_send(tracelens_private_mark, TRACELENS_PRIVATE_WORD(label), 0, 0);
}

/* Writes a profile of this process as it is now. Returns 0 once it is written. Otherwise -1, with errno set if the
 * program is traced. */
TRACELENS_PRIVATE_INLINE
int tracelens_snapshot(const char* path) {
  return tracelens_private_send(tracelens_private_snapshot, TRACELENS_PRIVATE_WORD(path), 0, 0);
}

/* Likewise, with its leaks and the variables that hold its memory. All threads stand still during the scan. */
TRACELENS_PRIVATE_INLINE
int tracelens_snapshot_with_holders(const char* path) {
  return tracelens_private_send(tracelens_private_snapshot_with_holders, TRACELENS_PRIVATE_WORD(path), 0, 0);
}
/* clang-format on */

#undef TRACELENS_PRIVATE_INLINE
#undef TRACELENS_PRIVATE_UNREAD
#undef TRACELENS_PRIVATE_WORD

#endif
