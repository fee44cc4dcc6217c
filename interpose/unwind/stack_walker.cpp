#include "interpose/unwind/stack_walker.h"

#include "interpose/platform/platform.h"
#include "interpose/unwind/code.h"
#include "interpose/unwind/full_walk.h"

namespace tracelens::unwind {

using protocol::kMaxFrames;
using protocol::StackDelta;

// From the outside in: these loads do not depend on each other, and the loop mispredicts once.
inline const StackWalker::Frame* StackWalker::innermost_unchanged() const {
  const Frame* frame = frames_ + 1;
#pragma GCC unroll 4
  while (*frame->slot == frame->pc) ++frame;
  const auto unchanged = static_cast<uint32_t>(frame - frames_ - 1);
  for (const Check* check = checks_; check < checks_ + check_count_ && check->frame <= unchanged; ++check) {
    if (*check->slot != check->value) return frames_ + check->frame - 1;
  }
  return frame - 1;
}

inline void StackWalker::set_depth(uint32_t depth) {
  static constexpr uintptr_t kZero = 0;
  depth_ = depth;
  frames_[depth + 1].slot = &kZero;
  frames_[depth + 1].pc = 1;
}

StackDelta StackWalker::walk_to_known_frame(const Cursor& first, RuleCache& rules) {
  const Frame* known = innermost_unchanged();
  const ThreadStack stack = stack_;
  Cursor at = first;
  Fresh* fresh = fresh_;
  uint32_t all_rules = 0;
  for (;;) {
    if (at.sp >= known->sp) {
      while (at.sp > known->sp) --known;
      if (at.sp == known->sp && at.pc == known->pc && (known->needed_fp == kAnyFp || known->needed_fp == at.fp)) break;
    }
    const Rule rule = usable_at(at.sp, rules.find(at.pc));
    all_rules |= rule.bits();
    *fresh++ = {at, rule.bits()};
    if (!step(rule, at, stack) || fresh == fresh_ + kMaxFrames) [[unlikely]] {
      if (rule.kind() == Rule::Kind::complex) return walk_carefully(first, rules);
      if (rule.kind() == Rule::Kind::not_code) --fresh;
      known = frames_;
      break;
    }
  }

  const auto keep = static_cast<uint32_t>(known - frames_);
  const auto add = static_cast<uint32_t>(fresh - fresh_);
  if (keep + add >= kMaxFrames) [[unlikely]] {
    return walk_carefully(first, rules);
  }
  if (!cpu::kReturnAddressIsAtTop) frames_[keep].slot = reinterpret_cast<const uintptr_t*>(at.slot);
  for (Frame* frame = frames_ + keep + 1; fresh != fresh_; ++frame) {
    --fresh;
    *frame = {reinterpret_cast<const uintptr_t*>(fresh->at.slot), fresh->at.pc, fresh->at.sp, kAnyFp};
  }
  while (check_count_ > 0 && checks_[check_count_ - 1].frame > keep) --check_count_;
  if (Rule(all_rules).kind() != Rule::Kind::from_sp || known->needed_fp != kAnyFp) note_frame_pointers(keep, add);
  set_depth(keep + add);
  return {keep, add};
}

// A return address in its old place proves nothing about a frame of variable size: it may be left over from before.
void StackWalker::note_frame_pointers(uint32_t keep, uint32_t add) {
  for (uint32_t number = keep + 1; number <= keep + add; ++number) {
    const Fresh& fresh = fresh_[keep + add - number];
    const Rule rule(fresh.rule);
    const Frame& caller = frames_[number - 1];
    const bool realigned = rule.kind() == Rule::Kind::realigned;
    const bool caller_needs_fp = caller.needed_fp != kAnyFp;
    const auto check = [&](uintptr_t slot, uintptr_t value) {
      checks_[check_count_++] = {reinterpret_cast<const uintptr_t*>(slot), value, number};
    };
    if (realigned && number > 1) check(fresh.at.fp - rule.offset(), caller.sp);
    if (caller_needs_fp && rule.restores_fp()) {
      check(realigned ? fresh.at.fp : rounded_cfa(caller.sp) - rule.fp_depth(), caller.needed_fp);
    }
    if (rule.uses_fp() || (caller_needs_fp && !rule.restores_fp())) frames_[number].needed_fp = fresh.at.fp;
  }
}

StackDelta StackWalker::walk_afresh(const Cursor& first, RuleCache& rules) {
  const platform::ErrnoKeeper keeper;
  const ThreadStack before = stack_;
  if (!stack_.contains(first.sp) && !stack_.extend_to(first.sp)) {
    code_lookup.note_other_stack();
    return walk_carefully(first, rules);
  }
  if (!before.holds(0, first.sp)) forget();  // What was taken for the thread's stack was not.
  if (!reusable_) {
    if (depth_ > kMaxFrames) {
      // Likely too deep again, and then a comparison with the previous stack saves sending thousands of frames.
      return walk_carefully(first, rules);
    }
    frames_[0] = {nullptr, 0, UINTPTR_MAX, kAnyFp};
    check_count_ = 0;
    set_depth(0);
    reusable_ = true;
  }
  return walk_to_known_frame(first, rules);
}

StackDelta StackWalker::walk_carefully(const Cursor& first, RuleCache& rules) {
  const platform::ErrnoKeeper keeper;
  ProbedMemory memory(stack_, first.slot);
  uint32_t count = 0;
  for (Cursor at = first; count <= kMaxFrames;) {
    const Rule rule = usable_at(at.sp, rules.find(at.pc));
    if (rule.kind() == Rule::Kind::complex) return adopt(walk_fully(first, stack_, addresses_, kMaxFrames + 1));
    if (rule.kind() == Rule::Kind::not_code) break;
    addresses_[count++] = at.pc;
    if (!step(rule, at, memory)) break;
  }
  return adopt(count);
}

uint32_t StackWalker::describe_to_memo(const Cursor& first) {
  if (!reusable_ || depth_ == 0) return StackMemo::kNoSlot;
  // The innermost return address is in `first`.
  if (!memo_.begin(first, depth_ - 1 + check_count_, frames_[1].sp, frames_[depth_].needed_fp != kAnyFp))
    return StackMemo::kNoSlot;
  for (uint32_t number = 1; number < depth_; ++number) memo_.add(frames_[number].slot);
  for (uint32_t number = 0; number < check_count_; ++number) {
    // A wrong table can point anywhere.
    if (reinterpret_cast<uintptr_t>(checks_[number].slot) < first.sp) return StackMemo::kNoSlot;
    memo_.add(checks_[number].slot);
  }
  return memo_.remember(first);
}

StackDelta StackWalker::adopt(uint32_t count) {
  if (count > kMaxFrames) addresses_[kMaxFrames] = protocol::kCutMarker;
  uint32_t keep = 0;
  while (keep < count && keep < depth_ && frames_[keep + 1].pc == addresses_[count - 1 - keep]) ++keep;
  for (uint32_t number = keep; number < count; ++number) frames_[number + 1].pc = addresses_[count - 1 - number];
  depth_ = count;
  reusable_ = false;
  return {keep, count - keep};
}

}  // namespace tracelens::unwind
