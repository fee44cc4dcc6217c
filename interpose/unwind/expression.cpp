#include "interpose/unwind/expression.h"

#include "interpose/unwind/dwarf_bytes.h"

namespace tracelens::unwind {
namespace {

// An operation that takes nothing from the stack.
bool operand(uint8_t op, DwarfBytes& in, WatchedRegisters& registers, uintptr_t& value) {
  constexpr unsigned kLiteral0 = 0x30;
  constexpr unsigned kRegister0 = 0x70;
  if (op - kLiteral0 < 32) {
    value = op - kLiteral0;
    return true;
  }
  if (op - kRegister0 < cpu::kRegisterCount) {
    value = (op - kRegister0 == cpu::kReturnAddress ? registers.all.pc : registers[op - kRegister0]) + in.sleb();
    return true;
  }
  // clang-format off
  switch (op) {  // DW_OP_const1u to DW_OP_consts
    case 0x08: value = in.fixed<uint8_t>(); break;
    case 0x09: value = static_cast<uintptr_t>(intptr_t{in.fixed<int8_t>()}); break;
    case 0x0a: value = in.fixed<uint16_t>(); break;
    case 0x0b: value = in.fixed<int16_t>(); break;
    case 0x0c: value = in.fixed<uint32_t>(); break;
    case 0x0d: value = in.fixed<int32_t>(); break;
    case 0x0e: case 0x0f: value = in.fixed<uint64_t>(); break;
    case 0x10: value = in.uleb(); break;
    case 0x11: value = in.sleb(); break;
    default: return false;
  }
  // clang-format on
  return true;
}

bool combine(uint8_t op, uintptr_t& left, uintptr_t right) {
  // clang-format off
  switch (op) {
    case 0x13: break;  // drop
    case 0x1a: left &= right; break;
    case 0x1c: left -= right; break;
    case 0x1e: left *= right; break;
    case 0x21: left |= right; break;
    case 0x22: left += right; break;
    case 0x24: left <<= right % 64; break;
    case 0x25: left >>= right % 64; break;
    case 0x2a: left = intptr_t(left) >= intptr_t(right) ? 1 : 0; break;
    default: return false;
  }
  // clang-format on
  return true;
}

}  // namespace

bool evaluate(const uint8_t* expression, WatchedRegisters& registers, ProbedMemory& memory, uintptr_t& value) {
  constexpr uint8_t kDereference = 0x06;
  constexpr uint8_t kPlusConstant = 0x23;
  constexpr int kDepth = 8;
  uintptr_t stack[kDepth] = {value};
  int top = 0;
  DwarfBytes in{expression};
  const uint64_t length = in.uleb();
  for (const uint8_t* end = in.at + length; in.at < end;) {
    const auto op = in.fixed<uint8_t>();
    if (op == kDereference) {
      if (!memory.read(stack[top], stack[top])) return false;
    } else if (op == kPlusConstant) {
      stack[top] += in.uleb();
    } else if (top + 1 < kDepth && operand(op, in, registers, stack[top + 1])) {
      ++top;
    } else if (top > 0 && combine(op, stack[top - 1], stack[top])) {
      --top;
    } else {
      return false;
    }
  }
  value = stack[top];
  return true;
}

}  // namespace tracelens::unwind
