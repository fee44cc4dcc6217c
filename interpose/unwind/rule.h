// How to get from one frame to its caller, in 30 bits, and the step itself: pure functions over a memory reader.
#pragma once

#include <cstdint>

#include "interpose/unwind/cpu.h"

namespace tracelens::unwind {

// The CFA (canonical frame address) is the caller's stack pointer.
class Rule {
 public:
  enum class Kind : uint8_t {
    from_sp,    // CFA = sp + offset
    from_fp,    // CFA = fp + offset
    realigned,  // CFA = *(fp - offset), and the caller's fp is at *fp
    outermost,
    not_code,   // The walk has gone astray, and this is no frame.
    complex,    // Needs every register: a signal frame, an expression, or offsets that do not fit.
    by_record,  // Like from_fp, but the CFA may be higher: see is_lower_bound().
  };

  static constexpr int kBits = 30;
  static constexpr uintptr_t kMaxOffset = 0x3fff * 8;
  static constexpr uintptr_t kMaxDepth = 0x1fff * 8;

  constexpr explicit Rule(uint32_t bits) : bits_(bits) {}
  // `fp_depth` is how far below the CFA the caller's frame pointer is saved, or 0 if the register still holds it.
  constexpr explicit Rule(Kind kind, uintptr_t offset = 0, uintptr_t fp_depth = 0)
      : bits_(static_cast<uint32_t>(fp_depth << 14 | offset | static_cast<uint32_t>(kind))) {}

  constexpr uint32_t bits() const { return bits_; }
  constexpr Kind kind() const { return static_cast<Kind>(bits_ & 7); }
  constexpr uintptr_t offset() const { return bits_ & kMaxOffset; }
  constexpr uintptr_t fp_depth() const { return bits_ >> 14 & kMaxDepth; }
  constexpr bool is_by_record() const { return !cpu::kReturnAddressIsAtTop && kind() == Kind::by_record; }
  constexpr bool uses_fp() const { return kind() == Kind::from_fp || kind() == Kind::realigned || is_by_record(); }
  constexpr bool restores_fp() const { return fp_depth() != 0 || kind() == Kind::realigned; }

 private:
  uint32_t bits_;
};

// For code with no unwind table.
inline constexpr Rule kFramePointerRule{cpu::kReturnAddressIsAtTop ? Rule::Kind::from_fp : Rule::Kind::by_record, 16,
                                        16};

// Where a frame's record need not be at its top, it does not tell the caller's stack pointer. An odd one, a byte short
// of the record's end, stands in.
constexpr bool is_lower_bound(uintptr_t sp) { return !cpu::kReturnAddressIsAtTop && sp % 2 != 0; }
constexpr uintptr_t rounded_cfa(uintptr_t sp) { return sp + (is_lower_bound(sp) ? 1 : 0); }

// A frame whose stack pointer is not known is found from its own record, to which the frame pointer leads.
constexpr Rule usable_at(uintptr_t sp, Rule rule) {
  if (!is_lower_bound(sp) || rule.kind() != Rule::Kind::from_sp) return rule;
  return Rule(Rule::Kind::from_fp, rule.fp_depth(), rule.fp_depth());
}

struct Cursor {
  uintptr_t slot;  // Where `pc` was read from.
  uintptr_t pc;
  uintptr_t sp;
  uintptr_t fp;
};

// The frame that called the function into which this is inlined.
[[gnu::always_inline]] inline Cursor caller_frame() {
  const auto* record = static_cast<const uintptr_t*>(__builtin_frame_address(0));
  return {reinterpret_cast<uintptr_t>(record + 1), record[1], cpu::own_cfa(), record[0]};
}

inline uintptr_t load(uintptr_t address) { return *reinterpret_cast<const uintptr_t*>(address); }

// Moves to the caller, or returns false where the stack ends. `memory.holds(from, to)` vouches for a range of bytes.
template <class Memory>
[[gnu::always_inline]] inline bool step(Rule rule, Cursor& at, Memory& memory) {
  uintptr_t cfa = at.sp + rule.offset();
  uintptr_t fp_slot = cfa - rule.fp_depth();
  if (rule.kind() != Rule::Kind::from_sp) {
    if (!rule.uses_fp() || at.fp < at.sp || at.fp % 8 != 0) return false;
    cfa = at.fp + rule.offset();
    fp_slot = cfa - rule.fp_depth();
    if (rule.kind() == Rule::Kind::realigned) {
      if (!memory.holds(at.fp - rule.offset(), at.fp + 8)) return false;
      cfa = load(at.fp - rule.offset());
      fp_slot = at.fp;
    }
    if (cfa <= at.sp) return false;
  }
  const uintptr_t slot = cfa - cpu::return_address_depth(rule.fp_depth());
  if (!memory.holds(fp_slot < slot ? fp_slot : slot, cfa)) return false;
  // Written as a choice of address, not a branch: which frames save the register is hard to predict.
  const uintptr_t saved_fp = load(rule.restores_fp() ? fp_slot : slot);
  at = {slot, load(slot), cfa - (rule.is_by_record() ? 1 : 0), rule.restores_fp() ? saved_fp : at.fp};
  return true;
}

}  // namespace tracelens::unwind
