#include "interpose/unwind/full_walk.h"

#include "interpose/unwind/code.h"
#include "interpose/unwind/expression.h"
#include "interpose/unwind/frame_search.h"
#include "interpose/unwind/no_table.h"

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
  } else if (frame.row.cfa_register == cpu::kStackPointer && is_lower_bound(registers.value[cpu::kStackPointer])) {
    const RegisterRule& record = frame.row.registers[cpu::kFramePointer];
    if (record.how != How::at_offset) return false;
    cfa = registers.value[cpu::kFramePointer] - record.value;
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

bool step_out_of_signal(cpu::Registers& registers, ProbedMemory& memory) {
  const uintptr_t sp = registers.value[cpu::kStackPointer];
  if (is_lower_bound(sp)) return false;
  for (unsigned number = 0; number < cpu::kRegisterCount; ++number) {
    if (!memory.read(sp + cpu::signal_slot(number), registers.value[number])) return false;
  }
  return memory.read(sp + cpu::signal_slot(cpu::kRegisterCount), registers.pc);
}

bool step_without_table(Rule rule, cpu::Registers& registers, ProbedMemory& memory) {
  if (rule.kind() == Rule::Kind::complex) return step_out_of_signal(registers, memory);
  Cursor at{0, registers.pc, registers.value[cpu::kStackPointer], registers.value[cpu::kFramePointer]};
  if (!step(rule, at, memory)) return false;
  registers.pc = cpu::code_address(at.pc);
  registers.value[cpu::kStackPointer] = at.sp;
  registers.value[cpu::kFramePointer] = at.fp;
  return true;
}

[[gnu::noinline]] uint32_t walk_from(cpu::Registers& registers, const Cursor& first, const ThreadStack& stack,
                                     uintptr_t* addresses, uint32_t most) {
  ProbedMemory memory(stack, registers.value[cpu::kStackPointer]);
  uint32_t count = 0;
  bool interrupted = true;
  while (count < most) {
    const uintptr_t instruction = interrupted ? registers.pc : registers.pc - 1;
    const Code code = code_lookup.find_code(instruction);
    FrameInfo frame;
    const bool described = find_frame(code, instruction, frame);
    const Rule rule = described ? kFramePointerRule
                                : infer_rule(code, registers.pc, registers.value[cpu::kStackPointer], interrupted);
    if (rule.kind() == Rule::Kind::not_code) break;
    interrupted = described ? frame.is_signal_frame : rule.kind() == Rule::Kind::complex;
    // The tracer's own frames come first. The kernel "returns" to the very start of a signal trampoline.
    if (count > 0 || registers.value[cpu::kStackPointer] >= first.sp) {
      addresses[count++] = interrupted ? registers.pc + 1 : instruction + 1;
    }
    if (!(described ? step_by_table(frame, registers, memory) : step_without_table(rule, registers, memory))) break;
  }
  return count;
}

}  // namespace

bool step_out(cpu::Registers& registers) {
  const ThreadStack unknown;
  ProbedMemory memory(unknown, registers.value[cpu::kStackPointer]);
  FrameInfo frame;
  return frame.read(code_lookup.find_code(registers.pc - 1).unwind_index, registers.pc - 1) && !frame.is_signal_frame &&
         step_by_table(frame, registers, memory);
}

[[gnu::noinline]] uint32_t walk_fully(const Cursor& first, const ThreadStack& stack, uintptr_t* addresses,
                                      uint32_t most) {
  cpu::Registers registers{};
  cpu::capture(registers);
  uint32_t count = 0;
  with_room([&] { count = walk_from(registers, first, stack, addresses, most); });
  return count;
}

}  // namespace tracelens::unwind
