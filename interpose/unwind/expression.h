#pragma once

#include <cstdint>

#include "interpose/unwind/cpu.h"
#include "interpose/unwind/stack_memory.h"

namespace tracelens::unwind {

// A frame's registers, and which of them have been asked for.
struct WatchedRegisters {
  const cpu::Registers& all;
  uint64_t used = 0;  // A bit for each.

  uintptr_t operator[](unsigned number) {
    used |= uint64_t{1} << number;
    return all.value[number];
  }
};

// Evaluates a DWARF expression that starts with its length. `value` is pushed first, and receives the result.
// Knows the arithmetic that unwind tables use: signal frames, PLT entries and hand-written assembly.
bool evaluate(const uint8_t* expression, WatchedRegisters& registers, ProbedMemory& memory, uintptr_t& value);

}  // namespace tracelens::unwind
