// The code that a borrowed thread runs, and the frame on its stack that tells it what to do.
//
// From its first instruction the thread needs nobody: it saves its state, moves to a stack of its own, asks the
// injector for an AttachOrder over a socket, loads and calls the library, and goes back to where it was. If the
// injector has gone, a step fails and the thread skips to the end. The code is the same every time, so it can be
// written again while an earlier thread is still in it.
#pragma once

#include <cstddef>
#include <cstdint>
#include <ctime>
#include <string_view>

namespace tracelens::inject {

inline constexpr uint64_t kRedZone = 128;
inline constexpr uint64_t kStubScratchBytes = 512 << 10;  // The order at its start, and the stack at its end.

// It ends just below the thread's red zone. The stub knows the offsets.
struct StubFrame {
  uint64_t blocked_signals;  // While the thread works for us.
  uint64_t own_signals;
  uint64_t order_bytes;
  uint64_t secret;
  uint64_t errno_location;  // These are functions of the process's libc.
  uint64_t lock;            // pthread_mutex_timedlock, or 0 if the loader's lock is not to be taken.
  uint64_t unlock;
  uint64_t dlopen;   // 0 if the library is loaded.
  uint64_t dlerror;  // May be 0.
  uint64_t entry;    // The library's. With `dlopen`, it counts from the library's start.
  uint64_t loader_lock;
  timespec lock_deadline;
  uint64_t wants_memory_file;
  char memory_file_name[16];
  char socket_address[32];  // Afterwards, room for what the kernel tells of signals.

  // If one of these has come meanwhile, the call that the thread would start again fails with EINTR, as it would have.
  uint64_t interrupting_signals;
  uint64_t restart_flag;  // Unless its handler has this flag, which is SA_RESTART or 0.

  // In the order in which they are popped.
  uint64_t r15, r14, r13, r12, rbp, rbx, r11, r10, r9, r8, rax, rcx, rdx, rsi, rdi, flags, pc;
};

// The thread starts at its first byte, with the stack pointer at the frame. Over the socket it sends the number of its
// memory file, reads the order, and sends an AttachOutcome or the address of dlerror's text, each as one word.
std::string_view stub_code();
// Where in it the routine of interpose/protocol/cut_transfer_linux.h starts.
uint64_t offset_of_transfer_routine();

}  // namespace tracelens::inject
