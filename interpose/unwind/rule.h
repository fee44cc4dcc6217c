// How to get from one frame to its caller, in 30 bits, and the step itself.
#pragma once

#include <atomic>
#include <cstdint>

#include "interpose/unwind/cpu.h"

namespace tracelens::unwind {

// The CFA (canonical frame address) is the caller's stack pointer.
enum class RuleKind : uint8_t {
  from_sp,    // CFA = sp + offset
  from_fp,    // CFA = fp + offset
  realigned,  // CFA = *(fp - offset), and the caller's fp is at *fp
  outermost,
  not_code,   // The walk has gone astray, and this is no frame.
  complex,    // Needs every register: a signal frame or an expression.
  by_record,  // Like from_fp, but the CFA may be higher: see is_lower_bound().
  wide,       // The frame is too large for these bits, and `offset` leads to one of wide_rules.
};

// Offsets are multiples of 8, so they take three bits less than their values.
template <class Bits, int kOffsetBits, int kDepthBits>
class PackedRule {
 public:
  using Kind = RuleKind;

  static constexpr int kBits = 3 + kOffsetBits + kDepthBits;
  static constexpr uintptr_t kMaxOffset = ((uintptr_t{1} << kOffsetBits) - 1) * 8;
  static constexpr uintptr_t kMaxDepth = ((uintptr_t{1} << kDepthBits) - 1) * 8;

  constexpr explicit PackedRule(Bits bits) : bits_(bits) {}
  // `fp_depth` is how far below the CFA the caller's frame pointer is saved, or 0 if the register still holds it.
  constexpr explicit PackedRule(Kind kind, uintptr_t offset = 0, uintptr_t fp_depth = 0)
      : bits_(static_cast<Bits>(fp_depth << kOffsetBits | offset | static_cast<Bits>(kind))) {}

  constexpr Bits bits() const { return bits_; }
  constexpr Kind kind() const { return static_cast<Kind>(bits_ & 7); }
  constexpr uintptr_t offset() const { return bits_ & kMaxOffset; }
  constexpr uintptr_t fp_depth() const { return bits_ >> kOffsetBits & kMaxDepth; }
  constexpr bool is_by_record() const { return !cpu::kReturnAddressIsAtTop && kind() == Kind::by_record; }
  constexpr bool uses_fp() const { return kind() == Kind::from_fp || kind() == Kind::realigned || is_by_record(); }
  constexpr bool restores_fp() const { return fp_depth() != 0 || kind() == Kind::realigned; }

 private:
  Bits bits_;
};

using Rule = PackedRule<uint32_t, 14, 13>;
using WideRule = PackedRule<uint64_t, 29, 29>;

// The bits of each distinct one that a walk has met, and then zeros. An entry never changes.
[[gnu::visibility("hidden")]] inline constinit std::atomic<uint64_t> wide_rules[1024]{};

// Complex, like some frames of other kinds.
inline constexpr Rule kSignalFrameRule{Rule::Kind::complex, 8};
constexpr bool is_signal_frame(Rule rule) { return rule.kind() == Rule::Kind::complex && rule.offset() != 0; }

// For code with no unwind table.
inline constexpr Rule kFramePointerRule{cpu::kReturnAddressIsAtTop ? Rule::Kind::from_fp : Rule::Kind::by_record, 16,
                                        16};

// Where a frame's record need not be at its top, it does not tell the caller's stack pointer. An odd one, a byte short
// of the record's end, stands in.
constexpr bool is_lower_bound(uintptr_t sp) { return !cpu::kReturnAddressIsAtTop && sp % 2 != 0; }
constexpr uintptr_t rounded_cfa(uintptr_t sp) { return sp + (is_lower_bound(sp) ? 1 : 0); }

// A frame whose stack pointer is not known is found from its own record, to which the frame pointer leads.
template <class AnyRule>
constexpr AnyRule usable_at(uintptr_t sp, AnyRule rule) {
  if (!is_lower_bound(sp) || rule.kind() != RuleKind::from_sp) return rule;
  return AnyRule(RuleKind::from_fp, rule.fp_depth(), rule.fp_depth());
}

// Calls `use` with the rule, or with the one that it stands for.
template <class Use>
[[gnu::always_inline]] inline auto with_whole_rule(uintptr_t sp, Rule rule, Use use) {
  if (rule.kind() != RuleKind::wide) [[likely]] {
    return use(rule);
  }
  return use(usable_at(sp, WideRule(wide_rules[rule.offset() / 8].load(std::memory_order_relaxed))));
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

template <class AnyRule, class Memory>
[[gnu::always_inline]] inline bool step_by(AnyRule rule, Cursor& at, Memory& memory) {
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

// Moves to the caller, or returns false where the stack ends. `memory.holds(from, to)` vouches for a range of bytes.
template <class Memory>
[[gnu::always_inline]] inline bool step(Rule rule, Cursor& at, Memory& memory) {
  // So that the commonest kind takes one test.
  if (rule.kind() == RuleKind::from_sp) return step_by(rule, at, memory);
  return with_whole_rule(
      at.sp, rule, [&](auto whole) __attribute__((always_inline)) { return step_by(whole, at, memory); });
}

}  // namespace tracelens::unwind
