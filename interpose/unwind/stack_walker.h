// One thread's unwinder. It remembers the previous stack, and walks only as far as the first frame of it that is
// provably still there.
//
// The proof: every word that the previous walk read to get from that frame to the outermost one is unchanged, and the
// registers that it used are equal. A full walk would read the same words, so it would find the same frames.
#pragma once

#include "interpose/unwind/rule_cache.h"
#include "interpose/unwind/stack_memo.h"
#include "interpose/unwind/stack_memory.h"
#include "interpose/unwind/walk_buffers.h"

namespace tracelens::unwind {

// Valid when all its bytes are zero, after prepare(). Large, but only the pages that stacks reach are ever touched.
class StackWalker {
 public:
  void prepare();
  void release() { buffers_.release(); }

  // Finds the current stack, and says how it differs from the previous one.
  [[gnu::always_inline]] protocol::StackDelta walk(const Cursor& first, RuleCache& rules) {
    if (previous_ != Previous::on_thread_stack || !stack_.contains(first.sp)) [[unlikely]] {
      return walk_elsewhere(first, rules);
    }
    return walk_to_known_frame(first, rules);
  }

  // The slot of a stack that needs no walk, or else of the one just walked, if it is worth one. Or kNoSlot.
  [[gnu::always_inline]] uint32_t recall(const Cursor& first) { return memo_.recall(first); }
  uint32_t remember(const Cursor& first) {
    return memo_.wants_stack() && previous_ == Previous::on_thread_stack ? describe_to_memo(first) : kNoSlot;
  }

  void rouse_memo() { memo_.rouse(); }

  // Lets another unwinder store up to `most` addresses, innermost first, and returns how many it did.
  template <class Walk>
  uint32_t fill_addresses(Walk walk) {
    for (;;) {
      const uint32_t count = walk(buffers_.addresses, buffers_.capacity + 1);
      if (count <= buffers_.capacity || !grow()) return count;
    }
  }
  uintptr_t* addresses() { return buffers_.addresses; }
  uint32_t capacity() const { return buffers_.capacity; }
  // Takes the stack that is in addresses().
  protocol::StackDelta adopt(uint32_t count);

  const Frame* frames() const { return buffers_.frames + 1; }  // Outermost first.
  uint32_t depth() const { return depth_; }
  // Whether frames() has more than return addresses. It never has for a stack with a signal frame.
  bool knows_stack_pointers() const { return previous_ != Previous::unknown; }
  bool is_on_thread_stack(uintptr_t sp) const { return stack_.contains(sp); }

  // The next stack is sent whole.
  void forget();
  void change_thread();

 private:
  // Where the previous stack lies, if more than its return addresses is known.
  enum class Previous : uint8_t { unknown, on_thread_stack, on_other_stack };

  protocol::StackDelta walk_to_known_frame(const Cursor& first, RuleCache& rules);
  protocol::StackDelta walk_elsewhere(const Cursor& first, RuleCache& rules);
  protocol::StackDelta walk_afresh(const Cursor& first, RuleCache& rules);
  protocol::StackDelta walk_other_stack(const Cursor& first, RuleCache& rules);
  protocol::StackDelta walk_carefully(const Cursor& first, RuleCache& rules);
  protocol::StackDelta walk_innermost(const Cursor& first, RuleCache& rules);
  protocol::StackDelta walk_too_deep(const Cursor& first, RuleCache& rules);
  const Frame* innermost_unchanged() const;
  const Frame* first_changed_outside(const Frame* frame) const;
  void replace_frames(const Frame* known, const FreshFrame* end, uintptr_t last_slot, uint32_t all_rules);
  void note_frame_pointers(uint32_t keep, uint32_t add);
  void start_anew(Previous place);
  void set_depth(uint32_t depth);
  bool grow();
  uint32_t describe_to_memo(const Cursor& first);

  ThreadStack stack_;
  Previous previous_;
  uint32_t depth_;
  uint32_t check_count_;
  uintptr_t too_deep_below_;  // A stack pointer under which the thread's stack last had too many frames, or 0.
  bool has_crossings_;
  // In this order, so that all that a short thread uses lies in one page.
  WalkBuffers buffers_;
  StackMemo memo_;
  PageCrossings crossings_;
  alignas(8) char second_storage_[bytes_for_frames(WalkBuffers::kSecondCapacity)];
};

}  // namespace tracelens::unwind
