// How the collector makes a process's threads stand still while it scans their memory.
//
// Where it may, it uses ptrace, which needs nothing of the threads. Otherwise it opens a round and signals each one.
// The handler describes the thread in a record on its own stack, links that into the board's list, and sleeps until the
// round is over.
#pragma once

#include <atomic>
#include <cstdint>
#include <initializer_list>

namespace tracelens::protocol {

// Both glibc and musl keep this signal for themselves, so a program can neither catch nor block it through them.
inline constexpr int kStopSignal = 33;

// Under an emulator, signals have other numbers and the process's memory is not the program's alone.
enum class Cpu : uint32_t { none, x86_64, aarch64 };
#if defined(__x86_64__)
inline constexpr Cpu kThisCpu = Cpu::x86_64;
#else
inline constexpr Cpu kThisCpu = Cpu::aarch64;
#endif

struct StopBoard {
  std::atomic<Cpu> cpu;             // The library's.
  std::atomic<uint32_t> round;      // Not 0 while threads are to stand still. They sleep on this word.
  std::atomic<uint32_t> arrivals;   // The collector sleeps on this one.
  std::atomic<uint32_t> deserted;   // The latest round that some thread left early.
  std::atomic<uint32_t> execs;      // Under way. A signal that outlived its handler would kill the next program.
  std::atomic<uint64_t> latest;     // The address of a StoppedThread.
  std::atomic<uint64_t> fiber_end;  // Where the function of a makecontext fiber returns to.

  std::atomic<uint32_t> is_for_good;       // The process is exiting, so the round never ends.
  std::atomic<uint32_t> has_small_stacks;  // A signal's frame might not fit on one of its fibers or signal stacks.
  std::atomic<uint32_t> forbids_signal;    // A seccomp filter forbids a call that the handler needs,
  std::atomic<uint32_t> forbids_restart;   // or the one with which the kernel goes on with an interrupted wait.

  // For describing a thread from outside. The offsets count from its thread pointer.
  std::atomic<uint64_t> descriptor_offset;
  std::atomic<uint64_t> signal_stack_offset;  // Of a SignalStack.
  std::atomic<uint64_t> libc_start, libc_end;
  std::atomic<uint64_t> finish_transfer;  // The routine for a thread whose write a stop has cut short, or 0.
};

// As the thread last gave it to sigaltstack.
struct SignalStack {
  uint64_t start;
  uint64_t bytes;
};

// Where a thread keeps what it can still reach. All addresses are in its own process.
struct StoppedThread {
  uint64_t next;
  uint64_t round;
  uint64_t tid;
  uint64_t descriptor;     // pthread_self()
  uint64_t stack_pointer;  // Nothing below is in use. 0 on a signal stack, which says nothing of the thread's own.
  uint64_t registers, register_bytes;
  uint64_t vectors, vector_bytes;
};

// The signal's information, laid out as the start of a siginfo_t. The kernel forgets a system call that a handler
// interrupts, so this tells the one that the thread was last seen in.
struct StopOrder {
  static constexpr uint64_t kTag = 0x706f74736c727421;

  int32_t signal = kStopSignal;
  int32_t call = -1;
  int32_t code = -1;  // SI_QUEUE
  int32_t padding = 0;
  uint64_t sender = 0;  // The kernel rewrites this between namespaces.
  uint64_t tag = kTag;
  uint64_t first_argument = 0;
  uint64_t call_digest = 0;  // Of the other five arguments, the stack pointer and the address after the call.
};
static_assert(sizeof(StopOrder) <= 48, "the kernel passes on no more");

constexpr uint64_t digest(std::initializer_list<uint64_t> words) {
  uint64_t sum = 0;
  for (const uint64_t word : words) sum = ((sum ^ sum >> 32) + word + 1) * 0x9e3779b97f4a7c15;
  return sum;
}

}  // namespace tracelens::protocol
