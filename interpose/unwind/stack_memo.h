// Recognises a stack that the thread has had before, without walking it.
//
// A walk reads certain words of the stack: its layout. If the stack pointer is the same and those words hold the same
// values, so is the stack. The memo guesses the layout, reads those words, which do not depend on each other as a
// walk's do, and looks their digest up. A wrong guess gives a digest that is not there.
#pragma once

#include <cstring>
#include <iterator>

#include "interpose/unwind/rule.h"
#include "interpose/unwind/stack_slots.h"

namespace tracelens::unwind {

// Valid when all its bytes are zero.
class StackMemo {
 public:
  // The slot that remember() gave to this stack, or kNoSlot.
  [[gnu::always_inline]] uint32_t recall(const Cursor& first) {
    if (rest_ > 0) return --rest_, kNoSlot;
    guess_ = ((first.sp + (first.pc << 12) + (uint64_t{last_layout_} << 40)) * kMixer) >> (64 - kGuessBits);
    const Layout& layout = layout_at(last_layout_ = guesses_[guess_]);
    // All of a layout lies in the thread's own stack, so it is safe to read whenever the stack pointer is the same.
    if (layout.sp != first.sp) return kNoSlot;
    const uint32_t slot = slots_.find(digest(layout, first));
    if (slot != kNoSlot) debt_ -= debt_ > 0 ? 1 : 0;
    return slot;
  }

  // After a failed recall() and a walk: whether to describe the stack with begin(), add() and remember().
  bool wants_stack() const { return rest_ == 0; }
  // False if the stack is too large.
  bool begin(const Cursor& first, uint32_t words, uintptr_t top, bool needs_fp);
  void add(const uintptr_t* slot) {
    Layout& layout = layout_at(used_ + 1);
    offsets(layout)[layout.count++] = static_cast<uint16_t>(slot - base(layout));
  }
  uint32_t remember(const Cursor& first);

  void forget();
  // Makes it try the next stack, however little that has paid lately.
  void rouse() { rest_ = 0, debt_ = 0; }

 private:
  static constexpr uint64_t kMixer = 0x9e3779b97f4a7c15;
  static constexpr int kGuessBits = 11;
  static constexpr uint32_t kArenaUnits = 6144;

  // Followed by `count` offsets, in words from the stack pointer.
  struct Layout {
    uintptr_t sp;
    uint64_t identity;
    uint32_t count;
    uint32_t needs_fp;
  };

  static uint16_t* offsets(const Layout& layout) {
    return reinterpret_cast<uint16_t*>(const_cast<Layout*>(&layout) + 1);
  }
  static const uintptr_t* base(const Layout& layout) {
    return reinterpret_cast<const uintptr_t*>(rounded_cfa(layout.sp));
  }
  Layout& layout_at(uint32_t unit) { return *reinterpret_cast<Layout*>(arena_ + size_t{unit} * 8); }

  // Four polynomials, which do not wait for each other. Two stacks of one thread are confused about once in 2^50 new
  // ones.
  [[gnu::always_inline]] static uint64_t digest(const Layout& layout, const Cursor& first) {
    // The powers of a number that is 3 modulo 8 cancel least.
    constexpr uint64_t kBase = 0xd1342543de82ef93;
    const uintptr_t* words = base(layout);
    uint64_t sums[] = {layout.identity, first.pc * kBase, (layout.needs_fp != 0 ? first.fp : 0) * kBase, 0};
    for (const uint16_t *at = offsets(layout), *end = at + layout.count; at != end; at += 4) {
#pragma GCC unroll 4
      for (size_t number = 0; number < 4; ++number) sums[number] = (sums[number] + words[at[number]]) * kBase;
    }
    return cpu::folded_product(sums[0] ^ kMixer, sums[1] ^ kBase) +
           cpu::folded_product(sums[2] ^ layout.identity, sums[3] ^ kMixer);
  }

  uint32_t rest_;  // Events to let pass, after too many stacks were new.
  uint32_t debt_;
  uint32_t guess_;
  uint32_t last_layout_;
  uint32_t used_;  // Units of the arena, whose first layout is a blank.
  bool is_used_;
  uint16_t guesses_[1 << kGuessBits];
  uint16_t by_identity_[1 << kGuessBits];
  StackSlots slots_;
  alignas(8) char arena_[kArenaUnits * 8];
};

}  // namespace tracelens::unwind
