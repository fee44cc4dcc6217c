#include "interpose/runtimes/python/frames.h"

#include "interpose/protocol/python.h"
#include "interpose/runtimes/python/code_table.h"

namespace tracelens::python {
namespace {

constexpr uintptr_t kInstructionBytes = 2;

// Without the GIL, each thread specialises a copy of its own.
uintptr_t first_instruction(uintptr_t frame, uintptr_t code) {
  const Offsets& offsets = interpreter.offsets;
  const uint32_t copy = offsets.frame_copy != 0 ? read<uint32_t>(frame + offsets.frame_copy) : 0;
  if (copy == 0) return code + offsets.code_instructions;
  const uintptr_t copies = read(code + offsets.code_copies);
  return copy < read(copies) ? read(copies + (1 + uintptr_t{copy}) * sizeof(void*)) : 0;
}

uint32_t position_of(uintptr_t frame, uintptr_t code) {
  const uintptr_t field = frame + interpreter.offsets.frame_position;
  uint64_t position = 0;
  if (interpreter.minor >= 11) {
    position = (read(field) + kInstructionBytes - first_instruction(frame, code)) / kInstructionBytes;
  } else if (const auto last = read<int32_t>(field); last >= 0) {
    position = 1 + (interpreter.minor == 9 ? last / kInstructionBytes : last);
  }
  return std::min<uint64_t>(position, protocol::PythonFrame::kUnknownPosition);
}

// From 3.12, each call of the evaluation loop links in a frame that lies on the C stack and runs no code of the
// program.
bool marks_entry(uintptr_t frame) {
  constexpr uint8_t kOwnedByInterpreter = 3;
  return interpreter.minor >= 12 && read<uint8_t>(frame + interpreter.offsets.frame_entry) >= kOwnedByInterpreter;
}

bool is_entry(uintptr_t frame) {
  return interpreter.minor < 11 || (interpreter.minor == 11 && read<bool>(frame + interpreter.offsets.frame_entry));
}

}  // namespace

uint32_t Frames::list(std::span<Frame, kMostFrames> into) const {
  constexpr uintptr_t kTagBits = 3;
  const Offsets& offsets = interpreter.offsets;
  uint32_t count = 0;
  uintptr_t call = call_;
  // Where addresses cannot be trusted for longer, this spares reading a recursive function's code at each frame.
  struct {
    uintptr_t code;
    uint32_t id;
  } recent[8]{};
  uint32_t steps = 0;
  for (uintptr_t frame = innermost_; frame != 0 && count < kMostFrames && steps++ <= kMostSteps;
       frame = read(frame + offsets.frame_previous)) {
    if (marks_entry(frame)) {
      if (count > 0 && into[count - 1].entry == 0) into[count - 1].entry = frame;
      continue;
    }
    const uintptr_t code = read(frame + offsets.frame_code) & ~kTagBits;
    if (code == 0 || read(code + offsets.object_type) != interpreter.code_type) continue;
    auto& known = recent[mix(code, 0) % std::size(recent)];
    if (known.code != code) known = {code, id_of_code(code)};
    Frame& listed = into[count++];
    listed = {protocol::PythonFrame{known.id, position_of(frame, code)}.pack(), 0};
    if (!is_entry(frame)) continue;
    listed.entry = call != 0 ? call : Frame::kSomewhere;
    // A caller's record lies higher up on the stack.
    const uintptr_t outer = call != 0 ? read(call + offsets.call_previous) : 0;
    call = outer > call ? outer : 0;
  }
  return count;
}

}  // namespace tracelens::python
