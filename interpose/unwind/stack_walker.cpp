#include "interpose/unwind/stack_walker.h"

#include <utility>

#include "interpose/platform/platform.h"
#include "interpose/unwind/code.h"
#include "interpose/unwind/full_walk.h"

namespace tracelens::unwind {
namespace {

[[gnu::always_inline]] inline bool is_at(const Cursor& at, const Frame& frame) {
  return at.sp == frame.sp && at.pc == frame.pc && (frame.needed_fp == kAnyFp || frame.needed_fp == at.fp);
}

struct PlainWalk {
  uint32_t count;
  bool needs_all_registers;
};

// Calls `visit(number, cursor)` for up to `most` frames, innermost first.
template <class Visit>
PlainWalk visit_frames(Cursor at, RuleCache& rules, const ThreadStack& stack, uint32_t most, Visit visit) {
  ProbedMemory memory(stack, at.slot);
  uint32_t count = 0;
  while (count < most) {
    const Rule rule = usable_at(at.sp, rules.find(at.pc));
    if (rule.kind() == Rule::Kind::complex) return {count, true};
    if (rule.kind() == Rule::Kind::not_code) break;
    visit(count++, at);
    if (!step(rule, at, memory)) break;
  }
  return {count, false};
}

uint32_t store_addresses(const Cursor& first, RuleCache& rules, const ThreadStack& stack, uintptr_t* addresses,
                         uint32_t most) {
  const PlainWalk walk =
      visit_frames(first, rules, stack, most, [&](uint32_t number, const Cursor& at) { addresses[number] = at.pc; });
  if (!walk.needs_all_registers) return walk.count;
  const uint32_t count = walk_fully(first, rules, stack, addresses, most);
  // That tells the collector whether a stack may end there.
  if (count > 0) rules.find(addresses[count - 1]);
  return count;
}

}  // namespace

using protocol::kFramesOfCutStack;
using protocol::StackDelta;

void StackWalker::prepare() {
  buffers_.prepare(second_storage_);
  forget();
}

void StackWalker::forget() {
  depth_ = 0;
  previous_ = Previous::unknown;
  memo_.forget();
  if (std::exchange(has_crossings_, false)) crossings_.forget();
}

void StackWalker::change_thread() {
  forget();
  stack_ = {};
  too_deep_below_ = 0;
}

bool StackWalker::grow() {
  if (buffers_.capacity == protocol::kMaxFrames) return false;
  const platform::ErrnoKeeper keeper;
  bool has_grown = false;
  const auto enlarge = [&] { has_grown = buffers_.grow(); };
  buffers_.grows_by_mapping() ? with_room(enlarge) : enlarge();
  if (!has_grown) return false;
  depth_ = 0;
  previous_ = Previous::unknown;
  return true;
}

// From the outside in: these loads do not depend on each other, and the loop mispredicts once.
inline const Frame* StackWalker::innermost_unchanged() const {
  const Frame* const frames = buffers_.frames;
  const Frame* frame = frames + 1;
#pragma GCC unroll 4
  while (*frame->slot == frame->pc) ++frame;
  const auto unchanged = static_cast<uint32_t>(frame - frames - 1);
  const FrameCheck* const end = buffers_.checks + check_count_;
  for (const FrameCheck* check = buffers_.checks; check < end && check->frame <= unchanged; ++check) {
    if (*check->slot != check->value) return frames + check->frame - 1;
  }
  return frame - 1;
}

// From the inside out, for a stack that may have been unmapped since: a word is read only once the frames inside it
// have shown that it is in use. Returns the sentinel if nothing has changed.
inline const Frame* StackWalker::first_changed_outside(const Frame* frame) const {
  const Frame* const frames = buffers_.frames;
  const FrameCheck* check = buffers_.checks + check_count_;
  for (;; --check) {
    // The sentinel's slot holds its pc.
    const Frame* const next_with_check = frames + (check != buffers_.checks ? check[-1].frame : 0);
#pragma GCC unroll 4
    while (frame > next_with_check) {
      --frame;
      if (*frame->slot != frame->pc) return frame;
    }
    if (frame == frames) return frame;
    if (frame == next_with_check && *check[-1].slot != check[-1].value) return frame;
  }
}

inline void StackWalker::set_depth(uint32_t depth) {
  static constexpr uintptr_t kZero = 0;
  depth_ = depth;
  buffers_.frames[depth + 1].slot = &kZero;
  buffers_.frames[depth + 1].pc = 1;
}

void StackWalker::start_anew(Previous place) {
  static constexpr uintptr_t kZero = 0;
  buffers_.frames[0] = {&kZero, 0, UINTPTR_MAX, kAnyFp};
  check_count_ = 0;
  set_depth(0);
  previous_ = place;
}

// Puts the fresh frames in place of those inside `known`, whose return address was found at `last_slot`.
[[gnu::always_inline]] inline void StackWalker::replace_frames(const Frame* known, const FreshFrame* end,
                                                               uintptr_t last_slot, uint32_t all_rules) {
  Frame* const frames = buffers_.frames;
  const FreshFrame* const innermost = buffers_.fresh;
  const auto keep = static_cast<uint32_t>(known - frames);
  const auto add = static_cast<uint32_t>(end - innermost);
  if (!cpu::kReturnAddressIsAtTop && keep != 0) frames[keep].slot = reinterpret_cast<const uintptr_t*>(last_slot);
  for (Frame* frame = frames + keep + 1; end != innermost; ++frame) {
    --end;
    *frame = {reinterpret_cast<const uintptr_t*>(end->at.slot), end->at.pc, end->at.sp, kAnyFp};
  }
  while (check_count_ > 0 && buffers_.checks[check_count_ - 1].frame > keep) --check_count_;
  if (Rule(all_rules).kind() != Rule::Kind::from_sp || known->needed_fp != kAnyFp) note_frame_pointers(keep, add);
  set_depth(keep + add);
  if (keep == 0 && add != 0 && load(last_slot) == 0) code_lookup.note_null_return(cpu::code_address(frames[1].pc));
}

StackDelta StackWalker::walk_to_known_frame(const Cursor& first, RuleCache& rules) {
  const Frame* known = innermost_unchanged();
  const ThreadStack stack = stack_;
  Cursor at = first;
  FreshFrame* fresh = buffers_.fresh;
  const FreshFrame* const limit = fresh + buffers_.capacity;
  uint32_t all_rules = 0;
  for (;;) {
    if (at.sp >= known->sp) {
      while (at.sp > known->sp) --known;
      if (is_at(at, *known)) break;
    }
    const Rule rule = usable_at(at.sp, rules.find(at.pc));
    all_rules |= rule.bits();
    *fresh++ = {at, rule.bits()};
    if (!step(rule, at, stack) || fresh == limit) [[unlikely]] {
      if (rule.kind() == Rule::Kind::complex) return walk_carefully(first, rules);
      if (rule.kind() == Rule::Kind::not_code) --fresh;
      known = buffers_.frames;
      break;
    }
  }

  const StackDelta delta{static_cast<uint32_t>(known - buffers_.frames), static_cast<uint32_t>(fresh - buffers_.fresh)};
  if (delta.keep + delta.add >= buffers_.capacity) [[unlikely]] {
    return grow() ? walk_afresh(first, rules) : walk_too_deep(first, rules);
  }
  replace_frames(known, fresh, at.slot, all_rules);
  return delta;
}

StackDelta StackWalker::walk_other_stack(const Cursor& first, RuleCache& rules) {
  if (previous_ != Previous::on_other_stack) start_anew(Previous::on_other_stack);
  has_crossings_ = true;
  const Frame* const frames = buffers_.frames;
  const Frame* known = frames + depth_;
  OtherStack memory(stack_, crossings_, first.slot);
  Cursor at = first;
  FreshFrame* fresh = buffers_.fresh;
  uint32_t all_rules = 0;
  for (;;) {
    while (at.sp > known->sp) --known;
    if (is_at(at, *known)) {
      const Frame* changed = first_changed_outside(known);
      memory.confirm_frame();
      if (changed == frames) break;
      known = changed - 1;
    }
    const Rule rule = usable_at(at.sp, rules.find(at.pc));
    if (rule.kind() == Rule::Kind::complex || fresh == buffers_.fresh + buffers_.capacity) {
      return walk_carefully(first, rules);
    }
    if (rule.kind() != Rule::Kind::not_code) {
      memory.confirm_frame();
      all_rules |= rule.bits();
      *fresh++ = {at, rule.bits()};
    }
    if (!memory.step_out(rule, at)) {
      known = frames;
      break;
    }
  }

  const auto keep = static_cast<uint32_t>(known - frames);
  const auto depth = keep + static_cast<uint32_t>(fresh - buffers_.fresh);
  if (depth >= buffers_.capacity) return walk_carefully(first, rules);
  if (keep == depth && depth == depth_) return {keep, 0};
  // Fibers start in the same functions, and the collector need not be told those again.
  uint32_t same = keep;
  while (same < depth && same < depth_ && frames[same + 1].pc == buffers_.fresh[depth - 1 - same].at.pc) ++same;
  replace_frames(known, fresh, at.slot, all_rules);
  if (memory.has_strayed()) previous_ = Previous::unknown;
  return {same, depth - same};
}

// A return address in its old place proves nothing about a frame of variable size: it may be left over from before.
void StackWalker::note_frame_pointers(uint32_t keep, uint32_t add) {
  for (uint32_t number = keep + 1; number <= keep + add; ++number) {
    const FreshFrame& fresh = buffers_.fresh[keep + add - number];
    const Frame& caller = buffers_.frames[number - 1];
    const bool caller_needs_fp = caller.needed_fp != kAnyFp;
    const auto check = [&](uintptr_t slot, uintptr_t value) {
      buffers_.checks[check_count_++] = {reinterpret_cast<const uintptr_t*>(slot), value, number};
    };
    with_whole_rule(fresh.at.sp, Rule(fresh.rule), [&](auto rule) {
      const bool realigned = rule.kind() == Rule::Kind::realigned;
      if (realigned && number > 1) check(fresh.at.fp - rule.offset(), caller.sp);
      if (caller_needs_fp && rule.restores_fp()) {
        check(realigned ? fresh.at.fp : rounded_cfa(caller.sp) - rule.fp_depth(), caller.needed_fp);
      }
      if (rule.uses_fp() || (caller_needs_fp && !rule.restores_fp())) buffers_.frames[number].needed_fp = fresh.at.fp;
    });
  }
}

StackDelta StackWalker::walk_elsewhere(const Cursor& first, RuleCache& rules) {
  constexpr uintptr_t kPage = 4096;
  const bool is_on_same_fiber =
      previous_ == Previous::on_other_stack && first.sp / kPage == buffers_.frames[depth_].sp / kPage;
  return is_on_same_fiber ? walk_other_stack(first, rules) : walk_afresh(first, rules);
}

StackDelta StackWalker::walk_afresh(const Cursor& first, RuleCache& rules) {
  const ThreadStack before = stack_;
  if (!stack_.contains(first.sp) && !stack_.extend_to(first.sp)) {
    code_lookup.note_other_stack();
    return walk_other_stack(first, rules);
  }
  // What was taken for the thread's stack was not.
  if (!before.holds(0, first.sp)) {
    forget();
    too_deep_below_ = 0;
  }
  if (first.sp < too_deep_below_) return walk_innermost(first, rules);
  too_deep_below_ = 0;
  if (previous_ != Previous::on_thread_stack) start_anew(Previous::on_thread_stack);
  return walk_to_known_frame(first, rules);
}

StackDelta StackWalker::walk_carefully(const Cursor& first, RuleCache& rules) {
  return adopt(fill_addresses(
      [&](uintptr_t* addresses, uint32_t most) { return store_addresses(first, rules, stack_, addresses, most); }));
}

// Finds where the stack grew past the limit, so that the events below that place need not walk all of it again.
StackDelta StackWalker::walk_too_deep(const Cursor& first, RuleCache& rules) {
  const uint32_t depth = visit_frames(first, rules, stack_, UINT32_MAX, [](uint32_t, const Cursor&) {}).count;
  if (depth <= buffers_.capacity) return walk_carefully(first, rules);
  visit_frames(first, rules, stack_, depth - buffers_.capacity,
               [&](uint32_t /*number*/, const Cursor& at) { too_deep_below_ = at.sp + 1; });
  return walk_innermost(first, rules);
}

StackDelta StackWalker::walk_innermost(const Cursor& first, RuleCache& rules) {
  const uint32_t count = store_addresses(first, rules, stack_, buffers_.addresses, kFramesOfCutStack + 1);
  return adopt(count > kFramesOfCutStack ? buffers_.capacity + 1 : count);
}

uint32_t StackWalker::describe_to_memo(const Cursor& first) {
  if (depth_ == 0) return kNoSlot;
  // The innermost return address is in `first`.
  if (!memo_.begin(first, depth_ - 1 + check_count_, buffers_.frames[1].sp,
                   buffers_.frames[depth_].needed_fp != kAnyFp))
    return kNoSlot;
  for (uint32_t number = 1; number < depth_; ++number) memo_.add(buffers_.frames[number].slot);
  for (uint32_t number = 0; number < check_count_; ++number) {
    // A wrong table can point anywhere.
    if (reinterpret_cast<uintptr_t>(buffers_.checks[number].slot) < first.sp) return kNoSlot;
    memo_.add(buffers_.checks[number].slot);
  }
  return memo_.remember(first);
}

StackDelta StackWalker::adopt(uint32_t count) {
  uintptr_t* const addresses = buffers_.addresses;
  Frame* const frames = buffers_.frames + 1;
  if (count > buffers_.capacity) {
    addresses[kFramesOfCutStack] = protocol::kCutMarker;
    count = kFramesOfCutStack + 1;
  }
  uint32_t keep = 0;
  while (keep < count && keep < depth_ && frames[keep].pc == addresses[count - 1 - keep]) ++keep;
  for (uint32_t number = keep; number < count; ++number) frames[number].pc = addresses[count - 1 - number];
  depth_ = count;
  previous_ = Previous::unknown;
  return {keep, count - keep};
}

}  // namespace tracelens::unwind
