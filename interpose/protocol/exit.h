// How a process hands itself to the collector at its end, for the leak scan and the last write of the profile.
//
// The exiting thread describes itself here, seals that, and sleeps. The collector stops the other threads at once,
// since the program's globals are already destroyed, and answers when it has done.
#pragma once

#include <atomic>
#include <cstdint>

namespace tracelens::protocol {

enum class Exit : uint32_t {
  process,  // No other thread will run again.
  thread,   // The last function of a child of clone() has returned. Any threads that it has started go on.
};

struct ExitBoard {
  // The program can write over all this, and must not get its threads stopped for good by chance.
  static constexpr uint64_t kSeal = 0x9d1c64a7e3b5f028;

  std::atomic<uint64_t> seal;
  Exit kind;
  int32_t tid;             // -1 if a sandbox keeps it secret.
  uint64_t descriptor;     // pthread_self()
  uint64_t stack_pointer;  // Of the code that asked to exit. 0 on a signal stack.
  uint64_t registers[24];  // Those that calls preserve.

  std::atomic<uint32_t> is_answered;     // The thread sleeps on this word.
  std::atomic<uint32_t> holds_threads;   // Other threads are stopped for good, maybe with libc's locks.
  std::atomic<uint32_t> has_left_early;  // The process did not wait for the answer.

  bool is_waiting() const { return seal == kSeal; }
};

// A fatal signal that the library caught on its way, where nothing else would tell the collector in time.
struct CrashBoard {
  static constexpr uint32_t kSeal = 0x5eb9c700;

  std::atomic<uint32_t> sealed_signal;
  std::atomic<uint32_t> is_answered;  // The first process of a container sleeps on this word.

  void report(int signal) { sealed_signal = kSeal + signal; }
  int signal() const {
    const uint32_t number = sealed_signal - kSeal;
    return number < 32 ? static_cast<int>(number) : 0;
  }
};

}  // namespace tracelens::protocol
