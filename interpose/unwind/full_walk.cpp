#include "interpose/unwind/full_walk.h"

#include "interpose/unwind/code.h"
#include "interpose/unwind/expression.h"
#include "interpose/unwind/frame_info.h"

namespace tracelens::unwind {
namespace {

using How = RegisterRule::How;

bool recover(const FrameInfo& frame, RegisterRule rule, uintptr_t cfa, const cpu::Registers& callee,
             ProbedMemory& memory, uintptr_t& value) {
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
      value = callee.value[rule.value];
      return true;
    case How::at_expression:
    case How::is_expression:
      value = cfa;
      return evaluate(frame.base + rule.value, callee, memory, value) &&
             (rule.how == How::is_expression || memory.read(value, value));
  }
  return false;
}

bool step_by_table(const FrameInfo& frame, cpu::Registers& registers, ProbedMemory& memory) {
  uintptr_t cfa = 0;
  if (frame.row.cfa_is_expression) {
    if (!evaluate(frame.base + frame.row.cfa_value, registers, memory, cfa)) return false;
  } else {
    if (frame.row.cfa_register >= cpu::kRegisterCount) return false;
    cfa = registers.value[frame.row.cfa_register] + frame.row.cfa_value;
  }
  cpu::Registers caller = registers;
  caller.value[cpu::kStackPointer] = cfa;
  for (unsigned number = 0; number < cpu::kRegisterCount; ++number) {
    if (!recover(frame, frame.row.registers[number], cfa, registers, memory, caller.value[number])) return false;
  }
  caller.pc = cpu::code_address(caller.value[cpu::kReturnAddress]);
  if (caller.pc == 0 || (caller.pc == registers.pc && cfa == registers.value[cpu::kStackPointer])) return false;
  registers = caller;
  return true;
}

bool step_by_rule(Rule rule, cpu::Registers& registers, ProbedMemory& memory) {
  Cursor at{0, registers.pc, registers.value[cpu::kStackPointer], registers.value[cpu::kFramePointer]};
  if (!step(rule, at, memory)) return false;
  registers.pc = cpu::code_address(at.pc);
  registers.value[cpu::kStackPointer] = at.sp;
  registers.value[cpu::kFramePointer] = at.fp;
  return true;
}

}  // namespace

bool step_out(cpu::Registers& registers) {
  const ThreadStack unknown;
  ProbedMemory memory(unknown, registers.value[cpu::kStackPointer]);
  FrameInfo frame;
  return frame.read(find_code(registers.pc - 1).unwind_index, registers.pc - 1) && !frame.is_signal_frame &&
         step_by_table(frame, registers, memory);
}

[[gnu::noinline]] uint32_t walk_fully(const Cursor& first, const ThreadStack& stack, uintptr_t* addresses,
                                      uint32_t most) {
  cpu::Registers registers{};
  cpu::capture(registers);
  ProbedMemory memory(stack, registers.value[cpu::kStackPointer]);
  uint32_t count = 0;
  bool interrupted = true;
  while (count < most) {
    const uintptr_t instruction = interrupted ? registers.pc : registers.pc - 1;
    const Code code = find_code(instruction);
    if (!code.exists) break;
    FrameInfo frame;
    const bool described = frame.read(code.unwind_index, instruction);
    // A rule holds at calls. An interrupted instruction may be in the middle of an epilogue.
    const Rule rule = described || interrupted ? kFramePointerRule : rule_without_table(instruction);
    interrupted = described && frame.is_signal_frame;
    // The tracer's own frames come first. The kernel "returns" to the very start of a signal trampoline.
    if (count > 0 || registers.value[cpu::kStackPointer] >= first.sp) {
      addresses[count++] = interrupted ? registers.pc + 1 : instruction + 1;
    }
    if (!(described ? step_by_table(frame, registers, memory) : step_by_rule(rule, registers, memory))) break;
  }
  return count;
}

}  // namespace tracelens::unwind
