// usage: unannounced_child WAY     Makes a child that allocates before our fork handler has run, or without it.
#include <sys/mman.h>
#include <sys/syscall.h>

#include "../../hazards/programs/zoo.h"

BATCH(before_fork)
BATCH(in_handler)
BATCH(in_child)
BATCH(in_grandchild)
BATCH(after_fork)

static void child_handler(void) { in_handler(7, 70, 1); }

// Ahead of every library's constructor, and so of the tracer's own handler, as libSystem's handlers are on macOS.
static void register_handler(void) { pthread_atfork(NULL, NULL, child_handler); }
__attribute__((used, section(".preinit_array"))) static void (*const early)(void) = register_handler;

static long bare_call(long number, long size, long protection, long flags) {
  register long fourth __asm__("r10") = flags;
  register long descriptor __asm__("r8") = -1;
  register long offset __asm__("r9") = 0;
  __asm__ volatile("syscall"
                   : "+a"(number)
                   : "D"(0), "S"(size), "d"(protection), "r"(fourth), "r"(descriptor), "r"(offset)
                   : "rcx", "r11", "memory");
  return number;
}

static pid_t make_child(const char* way) {
  if (is(way, "fork")) return fork();
  if (is(way, "_Fork")) return _Fork();
  if (is(way, "syscall")) return syscall(SYS_fork);
  const pid_t child = bare_call(SYS_fork, 0, 0, 0);
  // These fill every small gap in the child's address space.
  for (int i = 0; child == 0 && is(way, "instruction_then_map") && i < 500; ++i) {
    CHECK(bare_call(SYS_mmap, 4096, PROT_NONE, MAP_PRIVATE | MAP_ANONYMOUS) > 0);
  }
  return child;
}

int main(int count, char** words) {
  CHECK(count == 2);
  // Enough for the thread to go without timestamps, which is the library's shortest path.
  before_fork(1000, 10, 1);
  pid_t child = 0;
  if (is(words[1], "vfork")) {
    if ((child = vfork()) == 0) {
      in_child(1000, 20, 2);
      _exit(0);
    }
  } else if ((child = make_child(words[1])) == 0) {
    in_child(1000, 20, 2);
    const pid_t grandchild = make_child(is(words[1], "fork") ? "_Fork" : words[1]);
    if (grandchild == 0) in_grandchild(1000, 30, 3);
    if (grandchild != 0) await_exit(grandchild, 0);
    _exit(0);
  }
  await_exit(child, 0);
  after_fork(1000, 40, 4);
}
