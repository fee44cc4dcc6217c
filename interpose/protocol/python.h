// What a process says of its Python interpreter, and how a Python frame appears in a stack.
#pragma once

#include <cstdint>

#include "interpose/protocol/records.h"

namespace tracelens::protocol {

// The first field of a `python` message. All of them go through the ring that is read first.
enum class PythonMessage : uint8_t {
  traced,      // The minor version, whether it is free-threaded, the address of PyType_Type.
  refused,     // text: why its frames are not read.
  code,        // id, first line, first instruction after the prologue, bytes of the name; text: the name, the file.
  line_table,  // id; text: the next piece of the table, in the version's own format.
};

// In a stack, in place of a return address. The collector finds the line, once for each instruction.
struct PythonFrame {
  uint32_t code = 0;
  uint32_t position = 0;  // 0 before the first instruction, and then one more than the instruction's number.

  static constexpr Word kTag = Word{1} << 63;
  static constexpr int kPositionBits = 28;
  static constexpr uint32_t kUnknownPosition = (1U << kPositionBits) - 1;

  constexpr Word pack() const { return kTag | Word{code} << kPositionBits | position; }
  static constexpr PythonFrame unpack(Word word) {
    return {static_cast<uint32_t>(word >> kPositionBits), static_cast<uint32_t>(word & kUnknownPosition)};
  }
};

constexpr bool is_python_frame(Word word) { return (word & PythonFrame::kTag) != 0; }

// No code has the id 0. This stands for the interpreter's native frames where no Python code is running.
inline constexpr Word kInterpreterFrame = PythonFrame{}.pack();

}  // namespace tracelens::protocol
