// The arrays that a walk fills. They start small, since every thread has them, and grow for deep recursion.
#pragma once

#include "interpose/protocol/records.h"
#include "interpose/unwind/libunwind.h"

namespace tracelens::unwind {

struct Frame {
  const uintptr_t* slot;
  uintptr_t pc;
  uintptr_t sp;
  uintptr_t needed_fp;  // What the frame pointer must hold here for the callers to be the same, or kAnyFp.
};
inline constexpr uintptr_t kAnyFp = 1;

// A frame that the previous stack did not have.
struct FreshFrame {
  Cursor at;
  uint32_t rule;
};

// A word other than a return address that the previous walk relied on, to leave frame number `frame`.
struct FrameCheck {
  const uintptr_t* slot;
  uintptr_t value;
  uint32_t frame;
};

constexpr size_t bytes_for_frames(uint32_t count) {
  return count * (sizeof(Frame) + sizeof(FreshFrame) + 2 * sizeof(FrameCheck) + sizeof(uintptr_t)) + 2 * sizeof(Frame) +
         (1 + libunwind::kSpareFrames) * sizeof(uintptr_t);
}

class WalkBuffers {
 public:
  // A thread with only shallow stacks touches no page but that of this object. The next size is in memory that the
  // thread has ready, and each after that is mapped, and four times as large.
  static constexpr uint32_t kFirstCapacity = 24;
  static constexpr uint32_t kSecondCapacity = 512;
  static_assert(kSecondCapacity * 4 * 4 * 4 == protocol::kMaxFrames);

  // Before any other use.
  void prepare(char* second_storage);
  // Keeps nothing of the contents. False if there is no memory.
  bool grow();
  bool grows_by_mapping() const { return capacity >= kSecondCapacity; }
  void release();

  uint32_t capacity;     // In frames.
  Frame* frames;         // The stack, outermost first, between two sentinels.
  FreshFrame* fresh;     // Innermost first.
  FrameCheck* checks;    // Two for each frame.
  uintptr_t* addresses;  // Innermost first, with room for one more than `capacity`.

 private:
  void lay_out(char* storage, uint32_t count);

  char* second_storage_;
  alignas(8) char first_storage_[bytes_for_frames(kFirstCapacity)];
};

}  // namespace tracelens::unwind
