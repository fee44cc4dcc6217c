#pragma once

#include <cstdint>
#include <vector>

namespace tracelens::inspect {

// A thread that stands still, and where it keeps what it can still reach. Addresses are in its own process.
struct Thread {
  int64_t tid = 0;             // In the process's own namespace.
  uint64_t descriptor = 0;     // pthread_self()
  uint64_t stack_pointer = 0;  // Nothing below is in use. 0 on a signal stack, which says nothing of the thread's own.
  std::vector<uint64_t> registers;
  bool is_exiting = false;
  // For unwinding: the general registers in DWARF's numbering, then the program counter. Empty if unknown.
  std::vector<uint64_t> frame_registers;
  bool is_in_libc_call = false;  // In one of libc's system calls, as a thread that waits is.
};

}  // namespace tracelens::inspect
