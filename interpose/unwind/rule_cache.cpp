#include "interpose/unwind/rule_cache.h"

#include <iterator>

#include "interpose/platform/platform.h"
#include "interpose/unwind/code.h"
#include "interpose/unwind/frame_search.h"
#include "interpose/unwind/no_table.h"

namespace tracelens::unwind {
namespace {

using How = RegisterRule::How;

bool is_in_words(int64_t offset) { return offset > 0 && offset % 8 == 0; }

// One large buffer in `main` must not slow down every walk.
Rule narrow_or_wide(Rule::Kind kind, uintptr_t offset, uintptr_t fp_depth = 0) {
  if (offset <= Rule::kMaxOffset && fp_depth <= Rule::kMaxDepth) return Rule(kind, offset, fp_depth);
  const uint64_t bits = WideRule(kind, offset, fp_depth).bits();
  for (size_t number = 0; number < std::size(wide_rules); ++number) {
    uint64_t held = 0;
    if (wide_rules[number].compare_exchange_strong(held, bits) || held == bits)
      return Rule(Rule::Kind::wide, number * 8);
  }
  return Rule(Rule::Kind::complex);
}

Rule compile(const FrameInfo& frame) {
  const RegisterRule& fp = frame.row.registers[cpu::kFramePointer];
  const RegisterRule& ra = frame.row.registers[cpu::kReturnAddress];
  if (ra.how == How::undefined) return Rule(Rule::Kind::outermost);
  if (frame.is_signal_frame) return kSignalFrameRule;

  const Rule complex(Rule::Kind::complex);
  const int64_t fp_depth = fp.how == How::at_offset ? -int64_t{fp.value} : 0;
  if (ra.how != How::at_offset || -int64_t{ra.value} != int64_t(cpu::return_address_depth(fp_depth)) ||
      frame.row.registers[cpu::kStackPointer].how != How::same) {
    return complex;
  }
  if (const int64_t depth = frame.realigned_depth(); is_in_words(depth)) {
    return narrow_or_wide(Rule::Kind::realigned, depth);
  }
  const bool from_sp = frame.row.cfa_register == cpu::kStackPointer;
  if (frame.row.cfa_is_expression || (!from_sp && frame.row.cfa_register != cpu::kFramePointer) ||
      !is_in_words(frame.row.cfa_value) || (fp.how != How::same && !is_in_words(fp_depth))) {
    return complex;
  }
  return narrow_or_wide(from_sp ? Rule::Kind::from_sp : Rule::Kind::from_fp, frame.row.cfa_value, fp_depth);
}

[[gnu::noinline]] Rule rule_for(uintptr_t return_address) {
  const platform::ErrnoKeeper keeper;
  const uintptr_t call = return_address - 1;
  const Code code = code_lookup.find_code(call);
  FrameInfo frame;
  const bool described = find_frame(code, call, frame);
  const Rule rule = described ? compile(frame) : infer_rule(code, return_address, 0, false);
  // No table says where the loader calls constructors from, where makecontext's fibers return to, or anything of musl.
  if (described ? rule.kind() == Rule::Kind::outermost : code.is_libc || code.is_loader) {
    code_lookup.note_stack_start(return_address);
  }
  return rule;
}

}  // namespace

Rule RuleCache::find_slowly(uintptr_t pc) {
  const size_t index = pc % kNearEntries;
  const uint64_t displaced = near_[index].load(std::memory_order_acquire);
  std::atomic<uint64_t>* spare = nullptr;
  uint64_t entry = 0;
  if (displaced != 0) {
    for (auto& way : evicted_[index]) {
      const uint64_t held = way.load(std::memory_order_acquire);
      if (held >> Rule::kBits == tag(pc)) entry = held;
      if (entry != 0 || held == 0) spare = &way;
      if (entry != 0) break;
    }
    if (spare == nullptr) spare = &evicted_[index][(tag(pc) ^ displaced >> Rule::kBits) % kWays];
  }
  if (entry == 0) {
    Rule rule(Rule::Kind::not_code);
    with_room([&] { rule = rule_for(pc); });
    // What is not code now may be code later.
    if (rule.kind() == Rule::Kind::not_code || tag(pc) >> (64 - Rule::kBits) != 0) return rule;
    entry = tag(pc) << Rule::kBits | rule.bits();
  }
  // These pair with the acquire loads here and in find(): whoever sees a rule also sees its module announced.
  if (spare != nullptr) spare->store(displaced, std::memory_order_release);
  near_[index].store(entry, std::memory_order_release);
  return Rule(static_cast<uint32_t>(entry));
}

bool RuleCache::forget(uintptr_t start, uintptr_t end) {
  bool has_dropped = false;
  for (uintptr_t address = start; address <= end && address - start < kNearEntries; ++address) {
    const size_t index = address % kNearEntries;
    if (near_[index].load(std::memory_order_relaxed) == 0) continue;
    // An entry that matches nothing, and not an empty one, which would hide the evicted ones from the next search.
    const auto drop = [&](std::atomic<uint64_t>& entry, uint64_t blank) {
      const uintptr_t pc = ((entry.load(std::memory_order_relaxed) >> Rule::kBits) - 1) << kIndexBits | index;
      if (pc < start || pc > end) return;
      entry.store(blank, std::memory_order_relaxed);
      has_dropped = true;
    };
    drop(near_[index], 1);
    for (auto& way : evicted_[index]) drop(way, 0);
  }
  return has_dropped;
}

}  // namespace tracelens::unwind
