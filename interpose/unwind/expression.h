#pragma once

#include <cstdint>

#include "interpose/unwind/cpu.h"
#include "interpose/unwind/stack_memory.h"

namespace tracelens::unwind {

// Evaluates a DWARF expression that starts with its length. `value` is pushed first, and receives the result.
// Knows the arithmetic that unwind tables use: signal frames, PLT entries and hand-written assembly.
bool evaluate(const uint8_t* expression, const cpu::Registers& registers, ProbedMemory& memory, uintptr_t& value);

}  // namespace tracelens::unwind
