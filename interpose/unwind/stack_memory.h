// What a walk may read. A wrong unwind table or a stray frame pointer must end the walk, not the program.
#pragma once

#include <cstdint>

#include "interpose/unwind/rule.h"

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
  bool move_top_above(uintptr_t sp);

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

// The steps that have led from a frame on a fiber's stack to its caller in the next page. A thread that is in the same
// function at the same place has a caller there again, so the page needs no second probe.
// Valid when all its bytes are zero.
class PageCrossings {
 public:
  static uint64_t key_of(const Cursor& from, uintptr_t end) {
    return ((from.pc * kMixer + from.sp) * kMixer + end) * kMixer;
  }
  bool has(uint64_t key) const { return keys_[key >> (64 - kBits)] == key; }
  void add(uint64_t key) { keys_[key >> (64 - kBits)] = key; }
  // How far the function that returns here has its caller at most, unless it has changed stacks or used alloca.
  uintptr_t longest_step(uintptr_t pc);
  void forget();

 private:
  static constexpr uint64_t kMixer = 0x9e3779b97f4a7c15;
  static constexpr int kBits = 12;
  static constexpr int kFrameBits = 9;

  uint64_t keys_[1 << kBits];
  uint64_t large_frames_[1 << kFrameBits];  // A return address, above 16 bits for the pages of its frame.
};

// A fiber's or a signal handler's stack, whose ends are unknown. Lives for one walk.
class OtherStack {
 public:
  OtherStack(const ThreadStack& stack, PageCrossings& crossings, uintptr_t sp)
      : probed_(stack, sp), crossings_(crossings), page_(sp / kPage) {}

  [[gnu::always_inline]] bool step_out(Rule rule, Cursor& at) {
    from_ = at;
    if (!step(rule, at, *this)) return false;
    // A frame pointer that is left over from the fiber's creator leads into another stack, which may be freed.
    const uintptr_t length = at.sp - from_.sp;
    is_far_ |= length > kPage && with_whole_rule(from_.sp, rule, [](auto whole) { return whole.uses_fp(); }) &&
               length > crossings_.longest_step(cpu::code_address(from_.pc));
    return true;
  }
  // The latest step has found a return address.
  void confirm_frame() {
    has_strayed_ = is_far_;
    if (new_crossing_ != 0 && !is_far_) crossings_.add(new_crossing_);
    new_crossing_ = 0;
  }
  // Some frames may not be on this stack.
  bool has_strayed() const { return has_strayed_; }

  bool holds(uintptr_t from, uintptr_t to) {
    return (from / kPage == page_ && (to - 1) / kPage == page_) || cross(from, to);
  }

 private:
  static constexpr uintptr_t kPage = 4096;
  bool cross(uintptr_t from, uintptr_t to);

  ProbedMemory probed_;
  PageCrossings& crossings_;
  uintptr_t page_;
  Cursor from_{};
  uint64_t new_crossing_ = 0;
  bool is_far_ = false;
  bool has_strayed_ = false;
};

}  // namespace tracelens::unwind
