#include "interpose/unwind/prologue.h"

#include "interpose/unwind/instruction_x86_64.h"

namespace tracelens::unwind {

uintptr_t bytes_taken_by_prologue(uintptr_t start, uintptr_t end) {
  // With -fstack-clash-protection, a loop takes the frame page by page, down to the address in this register.
  constexpr unsigned kR11 = 11;
  uintptr_t bytes = 0;
  bool has_copied_sp = false;
  for (uintptr_t at = start; at < end;) {
    const Instruction in(reinterpret_cast<const uint8_t*>(at));
    if (in.length == 0) break;
    at += in.length;
    const bool is_sub = in.opcode == 0x81 && in.mode == 3 && in.reg == 5 && in.immediate > 0;
    if (is_sub && (in.base == kRsp || (in.base == kR11 && has_copied_sp))) bytes += in.immediate;
    const bool is_lea_below_sp = in.opcode == 0x8d && in.base == kRsp && in.displacement < 0;
    if (is_lea_below_sp && (in.reg == kRsp || in.reg == kR11)) bytes -= in.displacement;
    has_copied_sp = in.opcode == 0x89 && in.mode == 3 && in.reg == kRsp && in.base == kR11;
  }
  return bytes;
}

}  // namespace tracelens::unwind
