// Installs seccomp filters as programs do.
#pragma once

#include <linux/filter.h>
#include <linux/seccomp.h>
#include <stddef.h>
#include <sys/prctl.h>
#include <sys/syscall.h>

#include "zoo.h"

// The calls in `list`, a text such as "1,60", get `listed` as their answer, and all others `rest`.
// The last may be "28:2=18", for only when that argument has that value.
// `way` is "prctl", "seccomp" (for all threads), or "inline" for a call that does not pass through libc.
static inline void install_filter(const char* way, const char* list, uint32_t listed, uint32_t rest) {
  struct sock_filter rules[256] = {BPF_STMT(BPF_LD | BPF_W | BPF_ABS, offsetof(struct seccomp_data, nr))};
  unsigned short count = 1;
  for (char* next = (char*)list; *next != '\0'; next += *next == ',') {
    const uint32_t call = strtoul(next, &next, 10);
    rules[count++] = (struct sock_filter)BPF_JUMP(BPF_JMP | BPF_JEQ | BPF_K, call, 0, *next == ':' ? 3 : 1);
    if (*next == ':') {
      const uint32_t argument = offsetof(struct seccomp_data, args) + 8 * strtoul(next + 1, &next, 10);
      rules[count++] = (struct sock_filter)BPF_STMT(BPF_LD | BPF_W | BPF_ABS, argument);
      rules[count++] = (struct sock_filter)BPF_JUMP(BPF_JMP | BPF_JEQ | BPF_K, strtoul(next + 1, &next, 10), 0, 1);
    }
    rules[count++] = (struct sock_filter)BPF_STMT(BPF_RET | BPF_K, listed);
  }
  rules[count++] = (struct sock_filter)BPF_STMT(BPF_RET | BPF_K, rest);
  const struct sock_fprog program = {count, rules};
  CHECK(prctl(PR_SET_NO_NEW_PRIVS, 1, 0, 0, 0) == 0);
  if (is(way, "prctl")) CHECK(prctl(PR_SET_SECCOMP, SECCOMP_MODE_FILTER, &program) == 0);
  if (is(way, "seccomp"))
    CHECK(syscall(SYS_seccomp, SECCOMP_SET_MODE_FILTER, SECCOMP_FILTER_FLAG_TSYNC, &program) == 0);
  if (!is(way, "inline")) return;
  long result = SYS_seccomp;
  __asm__ volatile("syscall"
                   : "+a"(result)
                   : "D"(SECCOMP_SET_MODE_FILTER), "S"(0), "d"(&program)
                   : "rcx", "r11", "memory");
  CHECK(result == 0);
}

static inline uint32_t answer_named(const char* name) {
  return is(name, "kill") ? SECCOMP_RET_KILL_PROCESS : is(name, "trap") ? SECCOMP_RET_TRAP : SECCOMP_RET_ERRNO | EPERM;
}
