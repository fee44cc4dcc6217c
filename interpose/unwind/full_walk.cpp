#include "interpose/unwind/full_walk.h"

#include <span>

#include "interpose/unwind/code.h"
#include "interpose/unwind/expression.h"
#include "interpose/unwind/frame_search.h"
#include "interpose/unwind/no_table.h"

namespace tracelens::unwind {
namespace {

using How = RegisterRule::How;

bool recover(const FrameInfo& frame, RegisterRule rule, uintptr_t cfa, WatchedRegisters& callee, ProbedMemory& memory,
             uintptr_t& value) {
  switch (rule.how) {
    case How::same:
      return true;
    case How::undefined:
      value = 0;
      return true;
    case How::at_offset:
      return memory.read(cfa + rule.value, value);
    case How::is_offset:
      value = cfa + rule.value;
      return true;
    case How::in_register:
      if (unsigned(rule.value) >= cpu::kRegisterCount) return false;
      value = callee[rule.value];
      return true;
    case How::at_expression:
    case How::is_expression:
      value = cfa;
      return evaluate(frame.base + rule.value, callee, memory, value) &&
             (rule.how == How::is_expression || memory.read(value, value));
  }
  return false;
}

// `callee` watches `registers`.
bool step_by_table(const FrameInfo& frame, cpu::Registers& registers, WatchedRegisters& callee, ProbedMemory& memory) {
  uintptr_t cfa = 0;
  if (frame.row.cfa_is_expression) {
    if (!evaluate(frame.base + frame.row.cfa_value, callee, memory, cfa)) return false;
  } else if (frame.row.cfa_register == cpu::kStackPointer && is_lower_bound(callee[cpu::kStackPointer])) {
    const RegisterRule& record = frame.row.registers[cpu::kFramePointer];
    if (record.how != How::at_offset) return false;
    cfa = callee[cpu::kFramePointer] - record.value;
  } else {
    if (frame.row.cfa_register >= cpu::kRegisterCount) return false;
    cfa = callee[frame.row.cfa_register] + frame.row.cfa_value;
  }
  cpu::Registers caller = registers;
  caller.value[cpu::kStackPointer] = cfa;
  if (frame.row.registers[cpu::kReturnAddress].how == How::same)
    caller.value[cpu::kReturnAddress] = callee[cpu::kReturnAddress];
  for (unsigned number = 0; number < cpu::kRegisterCount; ++number) {
    if (!recover(frame, frame.row.registers[number], cfa, callee, memory, caller.value[number])) return false;
  }
  caller.pc = cpu::code_address(caller.value[cpu::kReturnAddress]);
  if (caller.pc == 0 || (caller.pc == registers.pc && cfa == registers.value[cpu::kStackPointer])) return false;
  registers = caller;
  return true;
}

bool step_out_of_signal(cpu::Registers& registers, ProbedMemory& memory) {
  const uintptr_t sp = registers.value[cpu::kStackPointer];
  if (is_lower_bound(sp)) return false;
  for (unsigned number = 0; number < cpu::kRegisterCount; ++number) {
    if (!memory.read(sp + cpu::signal_slot(number), registers.value[number])) return false;
  }
  return memory.read(sp + cpu::signal_slot(cpu::kRegisterCount), registers.pc);
}

bool step_by_rule(Rule rule, cpu::Registers& registers, ProbedMemory& memory) {
  if (rule.kind() == Rule::Kind::complex) return step_out_of_signal(registers, memory);
  Cursor at{0, registers.pc, registers.value[cpu::kStackPointer], registers.value[cpu::kFramePointer]};
  if (!step(rule, at, memory)) return false;
  registers.pc = cpu::code_address(at.pc);
  registers.value[cpu::kStackPointer] = at.sp;
  registers.value[cpu::kFramePointer] = at.fp;
  return true;
}

struct Walked {
  uint32_t count;
  bool lacks_register;  // To get past the last of those frames.
};

// `registers` are those of a frame in the tracer, and the first `by_table` frames of the program keep them all right.
// If that is 0, they need only have what `first` has. A cached rule is a hundred times as fast as a table, but follows
// just the stack pointer and the frame pointer.
[[gnu::noinline]] Walked walk_from(cpu::Registers registers, uint32_t by_table, const Cursor& first, RuleCache& rules,
                                   const ThreadStack& stack, std::span<uintptr_t> addresses) {
  constexpr uint64_t kFollowed = uint64_t{1} << cpu::kStackPointer | uint64_t{1} << cpu::kFramePointer;
  const uintptr_t& sp = registers.value[cpu::kStackPointer];
  ProbedMemory memory(stack, by_table != 0 ? sp : first.slot);
  uint32_t count = 0;
  bool interrupted = by_table != 0;
  bool has_all = by_table != 0;
  while (count < addresses.size() && registers.pc != 0) {
    if (count >= by_table && !interrupted) {
      const Rule rule = usable_at(sp, rules.find(registers.pc));
      if (rule.kind() == Rule::Kind::not_code) break;
      if (rule.kind() != Rule::Kind::complex) {
        addresses[count++] = registers.pc;
        has_all = false;
        if (!step_by_rule(rule, registers, memory)) break;
        continue;
      }
    }
    const uintptr_t instruction = interrupted ? registers.pc : registers.pc - 1;
    const Code code = code_lookup.find_code(instruction);
    FrameInfo frame;
    const bool described = find_frame(code, instruction, frame);
    const Rule rule = described ? kFramePointerRule : infer_rule(code, registers.pc, sp, interrupted);
    if (rule.kind() == Rule::Kind::not_code) break;
    interrupted = described ? frame.is_signal_frame : rule.kind() == Rule::Kind::complex;
    // The tracer's own frames come first. The kernel "returns" to the very start of a signal trampoline.
    if (count > 0 || sp >= first.sp) addresses[count++] = interrupted ? registers.pc + 1 : instruction + 1;
    WatchedRegisters callee{registers};
    const bool goes_on =
        described ? step_by_table(frame, registers, callee, memory) : step_by_rule(rule, registers, memory);
    if (!has_all && (callee.used & ~kFollowed) != 0) return {count, true};
    if (!goes_on) break;
  }
  return {count, false};
}

}  // namespace

bool step_out(cpu::Registers& registers) {
  const ThreadStack unknown;
  ProbedMemory memory(unknown, registers.value[cpu::kStackPointer]);
  FrameInfo frame;
  WatchedRegisters callee{registers};
  return frame.read(code_lookup.find_code(registers.pc - 1).unwind_index, registers.pc - 1) && !frame.is_signal_frame &&
         step_by_table(frame, registers, callee, memory);
}

[[gnu::noinline]] uint32_t walk_fully(const Cursor& first, RuleCache& rules, const ThreadStack& stack,
                                      uintptr_t* addresses, uint32_t most) {
  cpu::Registers own{};
  cpu::capture(own);
  Walked walked{};
  with_room([&] {
    cpu::Registers callers{.pc = cpu::code_address(first.pc)};
    callers.value[cpu::kStackPointer] = first.sp;
    callers.value[cpu::kFramePointer] = first.fp;
    walked = walk_from(callers, 0, first, rules, stack, {addresses, most});
    if (walked.lacks_register) walked = walk_from(own, walked.count, first, rules, stack, {addresses, most});
    if (walked.lacks_register) walked = walk_from(own, UINT32_MAX, first, rules, stack, {addresses, most});
  });
  return walked.count;
}

}  // namespace tracelens::unwind
