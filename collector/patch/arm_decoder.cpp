#include <array>
#include <cstring>

#include "collector/patch/instruction.h"

namespace tracelens::patch {
namespace {

// An address takes several instructions to form, so this follows those that registers hold, in the order of the code.
// It may keep one for too long. That can only make the patcher more careful.
class ArmReader {
 public:
  Instruction read(uint32_t word, uint64_t address) {
    constexpr uint32_t kNop = 0xd503201f;
    word_ = word;
    instruction_ = {.address = address, .length = 4, .is_padding = word == kNop || word == 0};
    instruction_.uses_sve = field(25, 4) == 2;
    // tbz and tbnz, or `and` and `tst`.
    instruction_.tests_lowest_bit =
        is(0xfef80000, 0x36000000) || is(0xfffffc00, 0x12000000) || is(0xfffffc00, 0x72000000);
    instruction_.offset = offset_of_load();
    instruction_.branches_on_zero = is(0x7e000000, 0x34000000);
    if (is(0xfffffc00, 0x92408000)) instruction_.constant = 0x1ffffffff;
    if (!read_flow()) read_data();
    return instruction_;
  }

 private:
  static constexpr uint32_t kStackPointer = 31;

  uint32_t field(unsigned from, unsigned bits) const { return word_ >> from & ((1U << bits) - 1); }
  bool is(uint32_t mask, uint32_t bits) const { return (word_ & mask) == bits; }
  uint64_t relative(unsigned from, unsigned bits) const {
    return instruction_.address + 4 * sign_extend(field(from, bits), bits);
  }

  int32_t offset_of_load() const {
    if (field(5, 5) == kStackPointer) return 0;
    if (is(0x3fc00000, 0x39400000)) return static_cast<int32_t>(field(10, 12) << field(30, 2));  // ldr
    return is(0x3fe00c00, 0x38400000) ? static_cast<int32_t>(sign_extend(field(12, 9), 9)) : 0;  // ldur
  }

  bool read_flow() {
    const auto set = [&](Flow flow, uint64_t target = 0) {
      instruction_.flow = flow;
      instruction_.target = target;
      return true;
    };
    if (is(0x7c000000, 0x14000000)) return set(field(31, 1) != 0 ? Flow::call : Flow::jump, relative(0, 26));
    if (is(0xff000000, 0x54000000) || is(0x7e000000, 0x34000000)) return set(Flow::branch, relative(5, 19));
    if (is(0x7e000000, 0x36000000)) return set(Flow::branch, relative(5, 14));
    if (is(0xffe00000, 0xd4200000) || field(16, 16) == 0) return set(Flow::stop);
    if (!is(0xfe000000, 0xd6000000)) return false;
    const uint32_t kind = field(21, 3);
    return set(kind == 0 ? Flow::indirect_jump : kind == 1 ? Flow::indirect_call : Flow::stop);
  }

  void touch(Access access, int64_t offset) {
    if (const std::optional<uint64_t> base = known_[field(5, 5)]) {
      instruction_.access = access;
      instruction_.target = *base + offset;
    }
  }

  void read_data() {
    const Access load_or_store = field(22, 1) != 0 ? Access::read : Access::write;
    std::optional<uint64_t> result;
    if (is(0x1f000000, 0x10000000)) {  // adr and adrp
      const int64_t distance = sign_extend(field(5, 19) << 2 | field(29, 2), 21);
      const bool is_page = field(31, 1) != 0;
      result = is_page ? (instruction_.address & ~uint64_t{4095}) + distance * 4096 : instruction_.address + distance;
      instruction_.access = is_page ? Access::none : Access::address;
      instruction_.target = *result;
    } else if (is(0xff800000, 0x91000000)) {  // add
      touch(Access::address, int64_t{field(10, 12)} << 12 * field(22, 1));
      if (instruction_.access != Access::none) result = instruction_.target;
    } else if (is(0xffe0ffe0, 0xaa0003e0)) {  // mov
      result = known_[field(16, 5)];
    } else if (is(0x3b000000, 0x18000000)) {  // A load from near the code.
      instruction_.access = Access::read;
      instruction_.target = relative(5, 19);
    } else if (is(0x3b000000, 0x39000000)) {  // A load or store with an offset.
      const bool is_vector = field(26, 1) != 0;
      const bool extends_sign = !is_vector && field(23, 1) != 0;
      const unsigned scale = is_vector && field(23, 1) != 0 ? 4 : field(30, 2);
      touch(extends_sign ? Access::read : load_or_store, int64_t{field(10, 12)} << scale);
    } else if (is(0x3f800000, 0x29000000)) {  // A pair.
      touch(load_or_store, sign_extend(field(15, 7), 7) * (4 << field(31, 1)));
    } else if (is(0x3f000000, 0x08000000) || is(0x3f200c00, 0x38200000)) {  // Atomic.
      touch(is(0x3fa00000, 0x08800000) ? load_or_store : Access::update, 0);
    }
    constexpr uint32_t kFirstPreserved = 19;
    const bool is_store = is(0x0a400000, 0x08000000);
    // The code after an epilogue is reached from before it.
    const bool restores = is(0x0a400000, 0x08400000) && field(5, 5) == kStackPointer && field(0, 5) >= kFirstPreserved;
    if (!is_store && !restores && field(0, 5) != kStackPointer) known_[field(0, 5)] = result;
  }

  uint32_t word_ = 0;
  Instruction instruction_;
  std::array<std::optional<uint64_t>, 32> known_{};  // In a module that can move, 0 is an address too.
};

}  // namespace

std::optional<std::vector<Instruction>> decode_arm(std::string_view code, uint64_t address) {
  if (address % 4 != 0) return std::nullopt;
  std::vector<Instruction> instructions;
  ArmReader reader;
  for (size_t at = 0; at + 4 <= code.size(); at += 4) {
    uint32_t word = 0;
    std::memcpy(&word, code.data() + at, sizeof word);
    instructions.push_back(reader.read(word, address + at));
  }
  return instructions;
}

}  // namespace tracelens::patch
