// The calling thread's Python frames. Only that thread changes them, so they hold still while it is in a hook, with or
// without the GIL.
#pragma once

#include <span>

#include "interpose/protocol/records.h"
#include "interpose/runtimes/python/digest.h"
#include "interpose/runtimes/python/interpreter.h"
#include "interpose/unwind/stack_walker.h"

namespace tracelens::python {

inline constexpr uint32_t kMostFrames = protocol::kMaxFramesInRecord;

struct Frame {
  protocol::Word word;
  // On the outermost of the frames that one call of the evaluation loop runs: an address in that call's native frame,
  // or kSomewhere. Otherwise 0.
  uintptr_t entry;

  static constexpr uintptr_t kSomewhere = 1;
};

class Frames {
 public:
  Frames() = default;
  // The caller has made sure that the interpreter is not in the middle of linking or unlinking a frame.
  [[gnu::always_inline]] Frames(const unwind::StackWalker& walker, uintptr_t sp) {
    const Offsets& offsets = interpreter.offsets;
    const uintptr_t thread = interpreter.state_of_this_thread();
    if (thread == 0 || !may_read(thread)) return;
    const uintptr_t call = offsets.thread_call != 0 ? read(thread + offsets.thread_call) : 0;
    const uintptr_t frame = offsets.thread_frame != 0 ? read(thread + offsets.thread_frame) : 0;
    std::atomic_thread_fence(std::memory_order_acquire);
    if (!may_read(thread)) return;
    // Elsewhere, it is the record that stands for no call, or another thread runs with the state that this one made.
    if (offsets.thread_call != 0 && walker.is_on_thread_stack(sp) && (call < sp || !walker.is_on_thread_stack(call))) {
      return;
    }
    call_ = call;
    innermost_ = offsets.thread_frame != 0 ? frame : read(call + offsets.call_frame);
  }

  bool empty() const { return innermost_ == 0; }

  // Tells stacks apart for as long as CodeTable::epoch() stays.
  [[gnu::always_inline]] uint64_t digest() const {
    const Offsets& offsets = interpreter.offsets;
    // From 3.11 the position is an address in the code object, unless the thread runs a copy of its own.
    if (interpreter.minor >= 11 && offsets.frame_copy == 0) {
      return digest_of([&](uintptr_t frame) { return read(frame + offsets.frame_position); });
    }
    const uintptr_t position_mask = interpreter.minor < 11 ? UINT32_MAX : UINTPTR_MAX;
    return digest_of([&](uintptr_t frame) {
      return mix(read(frame + offsets.frame_code), read(frame + offsets.frame_position) & position_mask);
    });
  }

  // The innermost, as many as fit, innermost first. Returns their number.
  uint32_t list(std::span<Frame, kMostFrames> into) const;

 private:
  // Up to every other frame only marks a call of the evaluation loop.
  static constexpr uint32_t kMostSteps = 2 * kMostFrames;

  template <class Word>
  [[gnu::always_inline]] uint64_t digest_of(Word word_of) const {
    constexpr uint64_t kOdd = 0xd1342543de82ef93;
    uint64_t digest = 0;
    uintptr_t frame = innermost_;
    for (uint32_t left = kMostSteps + 1; frame != 0 && left != 0; --left) {
      // A sum, so that no multiplication waits for the one before.
      digest += cpu::folded_product(word_of(frame) + (uint64_t{left} << 48), kOdd);
      frame = read(frame + interpreter.offsets.frame_previous);
    }
    return digest;
  }

  // The thread that shuts the interpreter down frees the states of all others, but none of their frames.
  [[gnu::always_inline]] static bool may_read(uintptr_t thread) {
    const uintptr_t finalizing =
        __atomic_load_n(reinterpret_cast<uintptr_t*>(interpreter.finalizing), __ATOMIC_ACQUIRE);
    return finalizing == 0 || finalizing == thread;
  }

  uintptr_t innermost_ = 0;
  uintptr_t call_ = 0;
};

}  // namespace tracelens::python
