// What a walk may read. A wrong unwind table or a stray frame pointer must end the walk, not the program.
#pragma once

#include <cstdint>

namespace tracelens::unwind {

// The part of a thread's own stack that is known to be mapped, from the deepest call seen so far to the top.
// It is learned by probing, because pthread_getattr_np allocates and takes a lock that its own malloc would hold.
class ThreadStack {
 public:
  bool contains(uintptr_t sp) const { return sp >= low_ && sp < high_; }
  // For a walk that started inside, and only ever moves up.
  bool holds(uintptr_t /*from*/, uintptr_t to) const { return to <= high_; }
  // False if `sp` is on another stack, such as a fiber's or a signal handler's.
  bool extend_to(uintptr_t sp);

 private:
  uintptr_t low_ = 0;
  uintptr_t high_ = 0;
  uintptr_t floor_ = 0;  // The stack ends here, or above.
};

// Any memory, at the price of a system call for each page outside the thread's own stack. Lives for one walk.
class ProbedMemory {
 public:
  ProbedMemory(const ThreadStack& stack, uintptr_t sp) : stack_(stack), last_page_(sp / kPage) {}

  bool holds(uintptr_t from, uintptr_t to) { return from < to && is_readable(from) && is_readable(to - 1); }
  bool read(uintptr_t address, uintptr_t& value);

 private:
  static constexpr uintptr_t kPage = 4096;
  bool is_readable(uintptr_t address);

  const ThreadStack& stack_;
  uintptr_t last_page_;
};

}  // namespace tracelens::unwind
