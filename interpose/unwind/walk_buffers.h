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

class WalkBuffers {
 public:
  // Before any other use.
  void prepare();
  // To four times the capacity, keeping nothing of the contents. False if there is no memory.
  bool grow();
  void release();

  uint32_t capacity;     // In frames.
  Frame* frames;         // The stack, outermost first, between two sentinels.
  FreshFrame* fresh;     // Innermost first.
  FrameCheck* checks;    // Two for each frame.
  uintptr_t* addresses;  // Innermost first, with room for one more than `capacity`.

 private:
  static constexpr uint32_t kFirstCapacity = 512;
  static_assert(kFirstCapacity * 4 * 4 * 4 == protocol::kMaxFrames);
  static constexpr size_t kBytesPerFrame =
      sizeof(Frame) + sizeof(FreshFrame) + 2 * sizeof(FrameCheck) + sizeof(uintptr_t);
  static constexpr size_t kSpareBytes = 2 * sizeof(Frame) + (1 + libunwind::kSpareFrames) * sizeof(uintptr_t);

  void lay_out(char* storage, uint32_t count);

  alignas(8) char first_storage_[kFirstCapacity * kBytesPerFrame + kSpareBytes];
};

}  // namespace tracelens::unwind
