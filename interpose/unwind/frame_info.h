// What an unwind table says about one instruction.
#pragma once

#include <cstdint>

#include "interpose/unwind/cpu.h"
#include "interpose/unwind/frame_entries.h"

namespace tracelens::unwind {

struct RegisterRule {
  enum class How : uint8_t { same, undefined, at_offset, is_offset, in_register, at_expression, is_expression };
  How how = How::same;
  int32_t value = 0;  // An offset from the CFA, a register, or where an expression starts.
};

// Small, since several are copied about on a stack that may be PTHREAD_STACK_MIN.
struct Row {
  bool cfa_is_expression = false;
  uint16_t cfa_register = 0;
  int32_t cfa_value = 0;
  RegisterRule registers[cpu::kRegisterCount];
};

struct FrameInfo {
  Row row;
  bool is_signal_frame = false;
  uintptr_t function_start = 0;
  const uint8_t* base = nullptr;  // Expressions start this many bytes from here, with their length.

  // False if the table does not cover the instruction.
  bool read(const uint8_t* unwind_index, uintptr_t address);
  bool read(const FrameEntry& entry, uintptr_t address);

  // How far below the frame pointer the CFA is stored, in a frame that realigns the stack as GCC does. Else 0.
  int64_t realigned_depth() const;
};

}  // namespace tracelens::unwind
