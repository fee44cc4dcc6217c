#include "interpose/unwind/frame_info.h"

#include "interpose/unwind/dwarf_bytes.h"

namespace tracelens::unwind {
namespace {

using How = RegisterRule::How;

enum class Op : uint8_t {
  nop = 0x00,
  set_loc,
  advance_loc1,
  advance_loc2,
  advance_loc4,
  offset_extended,
  restore_extended,
  undefined,
  same_value,
  in_register,
  remember_state,
  restore_state,
  def_cfa,
  def_cfa_register,
  def_cfa_offset,
  def_cfa_expression,
  expression,
  offset_extended_sf,
  def_cfa_sf,
  def_cfa_offset_sf,
  val_offset,
  val_offset_sf,
  val_expression,
  negate_ra_state = 0x2d,
  args_size,
  // These three hold their first operand in the low six bits.
  advance_loc = 0x40,
  offset = 0x80,
  restore = 0xc0,
};

// The last description that starts at or before `address`, from the sorted table of .eh_frame_hdr.
const uint8_t* find_fde(const uint8_t* index, uintptr_t address) {
  constexpr uint8_t kRelativeInt32 = 0x3b;  // What every linker writes.
  if (index == nullptr || index[0] != 1 || index[3] != kRelativeInt32) return nullptr;
  DwarfBytes in{index + 4};
  in.pointer(index[1]);
  size_t high = in.pointer(index[2]);
  const auto field = [&](size_t entry, size_t column) {
    return index + DwarfBytes{in.at + entry * 8 + column * 4}.fixed<int32_t>();
  };
  size_t low = 0;
  while (low < high) {
    const size_t middle = low + (high - low) / 2;
    reinterpret_cast<uintptr_t>(field(middle, 0)) <= address ? low = middle + 1 : high = middle;
  }
  return low == 0 ? nullptr : field(low - 1, 1);
}

class Interpreter {
 public:
  Interpreter(const CommonEntry& cie, FrameInfo& frame, uintptr_t location)
      : cie_(cie), frame_(frame), location_(location) {}

  // Runs instructions until the row for `address` is built. False on one that is not understood.
  bool run(const uint8_t* begin, const uint8_t* end, uintptr_t address) {
    for (in_.at = begin; in_.at < end && location_ <= address;) {
      if (!execute(in_.fixed<uint8_t>()) || in_.at > end) return false;
    }
    return true;
  }

  void keep_as_initial() { initial_ = frame_.row; }

 private:
  static constexpr int kMaxRemembered = 3;

  void set(uint64_t number, How how, int64_t value = 0) {
    if (number < cpu::kRegisterCount) frame_.row.registers[number] = {how, static_cast<int32_t>(value)};
  }
  void restore(uint64_t number) {
    if (number < cpu::kRegisterCount) frame_.row.registers[number] = initial_.registers[number];
  }
  int64_t factored(bool is_signed) { return (is_signed ? in_.sleb() : int64_t(in_.uleb())) * cie_.data_factor; }
  int32_t skip_expression() {
    const auto start = static_cast<int32_t>(in_.at - frame_.base);
    const uint64_t length = in_.uleb();
    in_.at += length < UINT32_MAX ? length : UINT32_MAX;
    return start;
  }
  void set_cfa_register() {
    frame_.row.cfa_register = static_cast<uint16_t>(in_.uleb());
    frame_.row.cfa_is_expression = false;
  }
  void set_cfa_offset(bool is_factored) {
    frame_.row.cfa_value = static_cast<int32_t>(is_factored ? factored(true) : int64_t(in_.uleb()));
  }

  bool execute(uint8_t byte) {
    const Op op{static_cast<uint8_t>(byte >= 0x40 ? byte & 0xc0 : byte)};
    // clang-format off
    switch (op) {
      case Op::nop: case Op::negate_ra_state: break;
      case Op::args_size: in_.uleb(); break;
      case Op::set_loc: location_ = in_.pointer(cie_.pointer_encoding); break;
      case Op::advance_loc: location_ += (byte & 0x3f) * cie_.code_factor; break;
      case Op::advance_loc1: location_ += in_.fixed<uint8_t>() * cie_.code_factor; break;
      case Op::advance_loc2: location_ += in_.fixed<uint16_t>() * cie_.code_factor; break;
      case Op::advance_loc4: location_ += in_.fixed<uint32_t>() * cie_.code_factor; break;
      case Op::offset: set(byte & 0x3f, How::at_offset, factored(false)); break;
      case Op::restore: restore(byte & 0x3f); break;
      case Op::def_cfa: case Op::def_cfa_sf: set_cfa_register(); set_cfa_offset(op == Op::def_cfa_sf); break;
      case Op::def_cfa_register: set_cfa_register(); break;
      case Op::def_cfa_offset: case Op::def_cfa_offset_sf: set_cfa_offset(op == Op::def_cfa_offset_sf); break;
      case Op::def_cfa_expression: frame_.row.cfa_is_expression = true; frame_.row.cfa_value = skip_expression(); break;
      case Op::remember_state:
        if (depth_ == kMaxRemembered) return false;
        remembered_[depth_++] = frame_.row;
        break;
      case Op::restore_state:
        if (depth_ == 0) return false;
        frame_.row = remembered_[--depth_];
        break;
      default: return execute_on_register(op, in_.uleb());
    }
    // clang-format on
    return true;
  }

  bool execute_on_register(Op op, uint64_t number) {
    // clang-format off
    switch (op) {
      case Op::offset_extended: set(number, How::at_offset, factored(false)); break;
      case Op::offset_extended_sf: set(number, How::at_offset, factored(true)); break;
      case Op::val_offset: set(number, How::is_offset, factored(false)); break;
      case Op::val_offset_sf: set(number, How::is_offset, factored(true)); break;
      case Op::restore_extended: restore(number); break;
      case Op::undefined: set(number, How::undefined); break;
      case Op::same_value: set(number, How::same); break;
      case Op::in_register: set(number, How::in_register, int64_t(in_.uleb())); break;
      case Op::expression: set(number, How::at_expression, skip_expression()); break;
      case Op::val_expression: set(number, How::is_expression, skip_expression()); break;
      default: return false;
    }
    // clang-format on
    return true;
  }

  const CommonEntry& cie_;
  FrameInfo& frame_;
  uintptr_t location_;
  DwarfBytes in_{};
  Row initial_;
  Row remembered_[kMaxRemembered];
  int depth_ = 0;
};

}  // namespace

bool FrameInfo::read(const uint8_t* unwind_index, uintptr_t address) {
  const uint8_t* description = find_fde(unwind_index, address);
  if (description == nullptr) return false;
  const EntryHeader header(description);
  return read(FrameEntry{description, header.after_length - header.link}, address);
}

bool FrameInfo::read(const FrameEntry& entry, uintptr_t address) {
  const CommonEntry common(entry.common);
  if (!common.is_understood) return false;
  const Description function(entry.description, common);
  address -= entry.bias;
  if (address - function.code_start >= function.code_bytes) return false;

  base = entry.description;
  function_start = function.code_start + entry.bias;
  is_signal_frame = common.is_signal_frame;
  row = {};
  Interpreter interpreter(common, *this, function.code_start);
  if (!interpreter.run(common.instructions, common.end, address)) return false;
  interpreter.keep_as_initial();
  return interpreter.run(function.instructions, function.end, address);
}

int64_t FrameInfo::realigned_depth() const {
  constexpr uint8_t kFromFp = 0x70 + cpu::kFramePointer;
  constexpr uint8_t kDereference = 0x06;
  const RegisterRule& fp = row.registers[cpu::kFramePointer];
  if (!row.cfa_is_expression || fp.how != How::at_expression) return 0;
  const uint8_t* saved = base + fp.value;
  const uint8_t* cfa = base + row.cfa_value;
  const bool matches = saved[0] == 2 && saved[1] == kFromFp && saved[2] == 0 && cfa[0] == 3 && cfa[1] == kFromFp &&
                       cfa[3] == kDereference;
  return matches ? -DwarfBytes{cfa + 2}.sleb() : 0;
}

}  // namespace tracelens::unwind
