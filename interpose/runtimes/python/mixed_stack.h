// One lane's stacks in a Python process: Python frames, interleaved with the native frames that are not the
// interpreter's.
//
// Most of a native stack is the interpreter's and is folded away, so a program has far fewer of these stacks, and
// nearly every one is recalled from a slot of the ring.
#pragma once

#include "interpose/record/hook_scope.h"
#include "interpose/runtimes/python/frames.h"

namespace tracelens::python {

// Valid when all its bytes are zero. Large, but only the pages that stacks reach are ever touched.
class MixedStack {
 public:
  // The frames of the latest stack that was not recalled, outermost first.
  const protocol::Word* words() const { return sent_; }

  // When the lane's walker has forgotten its stacks, and so must this.
  void forget();
  // The slot of a stack that has been sent before, or kNoSlot. Only with the fast unwinder.
  uint32_t recall(Lane& lane, const unwind::Cursor& caller);
  SentStack find(Lane& lane, const unwind::Cursor& caller);
  // Whether any Python code was running at the latest of those two.
  bool is_in_python() const { return is_in_python_; }

 private:
  // A native frame that is not folded away, or kInterpreterFrame for a run of those that are.
  struct Kept {
    protocol::Word word;
    uint64_t summary;  // Of this frame and its callers.
    int32_t level;     // In the whole native stack, whose outermost frame has 0.
  };

  // A summary is a digest, with this bit set if Python's frames can be read under that native stack.
  static constexpr uint64_t kMayRunPython = 1;

  static Frames frames_under(uint64_t summary, const Lane& lane, const unwind::Cursor& caller);
  uint64_t digest(uint64_t summary, const Frames& frames) const;
  uint64_t walk(Lane& lane, const unwind::Cursor& caller, bool may_remember);
  void keep_frames(const unwind::StackWalker& walker, protocol::StackDelta delta);
  const Kept* after_start_up() const;
  uint32_t interleave(const unwind::StackWalker& walker, const Frames& frames);
  protocol::StackDelta send(uint32_t count);

  uint64_t era_;
  uint32_t kept_count_;
  uint32_t sent_count_;
  bool is_in_python_;
  unwind::StackSlots slots_;
  uint64_t summaries_[protocol::kStackSlots];  // By slot of the walker's memo, which the ring does not hear of.
  Kept kept_[protocol::kMaxFrames + 2];        // From 1, outermost first.
  Frame listed_[kMostFrames];
  protocol::Word mixed_[kMostFrames];  // Innermost first.
  protocol::Word sent_[kMostFrames];
};

}  // namespace tracelens::python
