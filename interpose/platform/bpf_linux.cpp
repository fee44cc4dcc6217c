#include "interpose/platform/bpf_linux.h"

#include <cstring>
#include <optional>

namespace tracelens::platform {
namespace {

// The parts of an instruction's code, as the kernel's Documentation/networking/filter.rst has them.
enum Class : uint8_t { load, load_index, store, store_index, arithmetic, jump, leave, move };
enum Source : uint8_t { immediate = 0x00, input_word = 0x20, scratch_word = 0x60, input_length = 0x80 };
constexpr uint16_t kClassBits = 0x07;
constexpr uint16_t kSourceBits = 0xe0;
constexpr uint16_t kOperandIsIndex = 0x08;
constexpr uint16_t kReturnsAccumulator = 0x10;
constexpr uint16_t kMovesToAccumulator = 0x80;
constexpr uint32_t kScratchWords = 16;

std::optional<uint32_t> fetch(const BpfInstruction& instruction, const BpfInput& input, const uint32_t* scratch) {
  uint32_t word = 0;
  switch (instruction.code & kSourceBits) {
    case immediate:
      return instruction.constant;
    case input_word:
      if (instruction.constant > sizeof input - sizeof word) return std::nullopt;
      memcpy(&word, reinterpret_cast<const char*>(&input) + instruction.constant, sizeof word);
      return word;
    case scratch_word:
      return scratch[instruction.constant % kScratchWords];
    case input_length:
      return sizeof input;
    default:
      return std::nullopt;
  }
}

std::optional<uint32_t> compute(uint16_t code, uint32_t left, uint32_t right) {
  enum Operation : uint8_t {
    add,
    subtract,
    multiply,
    divide,
    bit_or,
    bit_and,
    left_shift,
    right_shift,
    negate,
    bit_xor = 10
  };
  switch (code >> 4) {
    case add:
      return left + right;
    case subtract:
      return left - right;
    case multiply:
      return left * right;
    case divide:
      return right != 0 ? std::optional(left / right) : std::nullopt;
    case bit_or:
      return left | right;
    case bit_and:
      return left & right;
    case left_shift:
      return left << right % 32;
    case right_shift:
      return left >> right % 32;
    case negate:
      return -left;
    case bit_xor:
      return left ^ right;
    default:
      return std::nullopt;
  }
}

uint32_t instructions_to_skip(const BpfInstruction& instruction, uint32_t left, uint32_t right) {
  enum Test : uint8_t { always, equal, greater, greater_or_equal };
  const int test = instruction.code >> 4;
  if (test == always) return instruction.constant;
  const bool holds = test == equal              ? left == right
                     : test == greater          ? left > right
                     : test == greater_or_equal ? left >= right
                                                : (left & right) != 0;
  return holds ? instruction.if_true : instruction.if_false;
}

}  // namespace

uint32_t run_filter(std::span<const BpfInstruction> program, const BpfInput& input) {
  uint32_t accumulator = 0;
  uint32_t index = 0;
  uint32_t scratch[kScratchWords] = {};
  for (size_t at = 0; at < program.size(); ++at) {
    const BpfInstruction& instruction = program[at];
    const uint32_t operand = (instruction.code & kOperandIsIndex) != 0 ? index : instruction.constant;
    switch (const int kind = instruction.code & kClassBits) {
      case load:
      case load_index:
      case arithmetic: {
        const std::optional<uint32_t> value =
            kind == arithmetic ? compute(instruction.code, accumulator, operand) : fetch(instruction, input, scratch);
        if (!value) return kSeccompKill;
        (kind == load_index ? index : accumulator) = *value;
        break;
      }
      case store:
      case store_index:
        scratch[instruction.constant % kScratchWords] = kind == store ? accumulator : index;
        break;
      case jump:
        at += instructions_to_skip(instruction, accumulator, operand);
        break;
      case leave:
        return (instruction.code & kReturnsAccumulator) != 0 ? accumulator : instruction.constant;
      default:
        (instruction.code & kMovesToAccumulator) != 0 ? accumulator = index : index = accumulator;
    }
  }
  return kSeccompKill;
}

}  // namespace tracelens::platform
