// Every system call of the library goes through system_call(). It enters no hook and is no cancellation point, and
// under a seccomp filter the library can have it refuse the calls that the filter would not allow.
#pragma once

#include <sys/syscall.h>

#include <cerrno>
#include <cstdint>

namespace tracelens::protocol {

struct SystemCall {
  long number;
  uint64_t arguments[6];
};

// What a refused call fails with. The kernel gives this error to none of the calls that we make.
inline constexpr int kRefusedCall = ECANCELED;

// Returns the result, or minus an errno value. It does not touch thread-local storage.
[[gnu::noinline]] inline long enter_kernel(const SystemCall& call) {
#if defined(__x86_64__)
  register uint64_t fourth asm("r10") = call.arguments[3];
  register uint64_t fifth asm("r8") = call.arguments[4];
  register uint64_t sixth asm("r9") = call.arguments[5];
  long result = call.number;
  asm volatile("syscall"
               : "+a"(result)
               : "D"(call.arguments[0]), "S"(call.arguments[1]), "d"(call.arguments[2]), "r"(fourth), "r"(fifth),
                 "r"(sixth)
               : "rcx", "r11", "memory");
#else
  register long number asm("x8") = call.number;
  register long result asm("x0") = static_cast<long>(call.arguments[0]);
  register uint64_t second asm("x1") = call.arguments[1];
  register uint64_t third asm("x2") = call.arguments[2];
  register uint64_t fourth asm("x3") = call.arguments[3];
  register uint64_t fifth asm("x4") = call.arguments[4];
  register uint64_t sixth asm("x5") = call.arguments[5];
  asm volatile("svc 0"
               : "+r"(result)
               : "r"(number), "r"(second), "r"(third), "r"(fourth), "r"(fifth), "r"(sixth)
               : "memory");
#endif
  return result;
}

// The library puts its check here when it starts.
using MakeSystemCall = long (*)(const SystemCall&);
inline constinit MakeSystemCall make_system_call = enter_kernel;

template <class... Arguments>
SystemCall describe_call(long number, Arguments... arguments) {
  return {number, {uint64_t(arguments)...}};
}

// Sets errno and returns -1 for a failure, as libc's functions do.
inline long with_errno(long result) {
  constexpr long kLargestError = 4095;
  if (result >= 0 || result < -kLargestError) return result;
  errno = static_cast<int>(-result);
  return -1;
}

template <class... Arguments>
long system_call(long number, Arguments... arguments) {
  return with_errno(make_system_call(describe_call(number, arguments...)));
}

}  // namespace tracelens::protocol
