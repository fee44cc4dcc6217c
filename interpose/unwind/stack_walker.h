// One thread's unwinder. It remembers the previous stack, and walks only as far as the first frame of it that is
// provably still there.
//
// The proof: every word that the previous walk read to get from that frame to the outermost one is unchanged, and the
// registers that it used are equal. A full walk would read the same words, so it would find the same frames.
#pragma once

#include "interpose/protocol/records.h"
#include "interpose/unwind/libunwind.h"
#include "interpose/unwind/rule_cache.h"
#include "interpose/unwind/stack_memo.h"
#include "interpose/unwind/stack_memory.h"

namespace tracelens::unwind {

// Valid when all its bytes are zero. Large, but only the pages that stacks reach are ever touched.
class StackWalker {
 public:
  struct Frame {
    const uintptr_t* slot;
    uintptr_t pc;
    uintptr_t sp;
    uintptr_t needed_fp;  // What the frame pointer must hold here for the callers to be the same, or kAnyFp.
  };

  // Finds the current stack, and says how it differs from the previous one.
  [[gnu::always_inline]] protocol::StackDelta walk(const Cursor& first, RuleCache& rules) {
    if (!reusable_ || !stack_.contains(first.sp)) [[unlikely]] {
      return walk_afresh(first, rules);
    }
    return walk_to_known_frame(first, rules);
  }

  // The slot of a stack that needs no walk, or else of the one just walked, if it is worth one. Or StackMemo::kNoSlot.
  [[gnu::always_inline]] uint32_t recall(const Cursor& first) { return memo_.recall(first); }
  uint32_t remember(const Cursor& first) { return memo_.wants_stack() ? describe_to_memo(first) : StackMemo::kNoSlot; }

  void rouse_memo() { memo_.rouse(); }

  // Takes a stack that another unwinder left in addresses(), innermost first.
  protocol::StackDelta adopt(uint32_t count);
  uintptr_t* addresses() { return addresses_; }

  const Frame* frames() const { return frames_ + 1; }  // Outermost first.
  uint32_t depth() const { return depth_; }
  bool is_on_thread_stack(uintptr_t sp) const { return stack_.contains(sp); }

  // The next stack is sent whole.
  void forget() { depth_ = 0, reusable_ = false, memo_.forget(); }
  void change_thread() { forget(), stack_ = {}; }

 private:
  static constexpr uintptr_t kAnyFp = 1;

  struct Fresh {
    Cursor at;
    uint32_t rule;
  };
  // A word other than a return address that the previous walk relied on, to leave frame number `frame`.
  struct Check {
    const uintptr_t* slot;
    uintptr_t value;
    uint32_t frame;
  };

  protocol::StackDelta walk_to_known_frame(const Cursor& first, RuleCache& rules);
  protocol::StackDelta walk_afresh(const Cursor& first, RuleCache& rules);
  protocol::StackDelta walk_carefully(const Cursor& first, RuleCache& rules);
  const Frame* innermost_unchanged() const;
  void note_frame_pointers(uint32_t keep, uint32_t add);
  void set_depth(uint32_t depth);
  uint32_t describe_to_memo(const Cursor& first);

  ThreadStack stack_;
  bool reusable_;
  uint32_t depth_;
  uint32_t check_count_;
  StackMemo memo_;
  Frame frames_[protocol::kMaxFrames + 3];  // The stack, between two sentinels.
  Fresh fresh_[protocol::kMaxFrames];       // Innermost first.
  Check checks_[2 * protocol::kMaxFrames];
  uintptr_t addresses_[protocol::kMaxFrames + 1 + libunwind::kSpareFrames];
};

}  // namespace tracelens::unwind
