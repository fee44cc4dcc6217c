#include "collector/patch/stubs.h"

#include <cstring>

#include "interpose/protocol/allocator_entries.h"

namespace tracelens::patch {
namespace {

using protocol::PatchSite;

struct OutOfReach {};

constexpr uint32_t kArmJump = 0x14000000;
constexpr uint32_t kArmLoad = 0x58000000;  // Of a literal, into the register in the low bits.
constexpr uint32_t kArmJumpToX16 = 0xd61f0200;

// Code for a known address.
class Emitter {
 public:
  explicit Emitter(uint64_t address) : address_(address) {}

  uint64_t here() const { return address_ + bytes_.size(); }
  void put(std::string_view bytes) { bytes_ += bytes; }
  template <class Number>
  void put_number(Number number) {
    put({reinterpret_cast<const char*>(&number), sizeof number});
  }
  template <size_t kRoom>
  void copy_to(uint8_t (&room)[kRoom]) const {
    if (bytes_.size() > kRoom) throw OutOfReach();
    std::memcpy(room, bytes_.data(), bytes_.size());
  }

  // An x86 instruction with a distance, which counts from its end.
  void put_relative(std::string_view before, uint64_t target, std::string_view after = {}) {
    put(before);
    put_number(static_cast<int32_t>(fit(target - (here() + sizeof(int32_t) + after.size()), 32)));
    put(after);
  }
  // An Arm instruction with a distance in words, in the field of `bits` bits that starts at bit `from`.
  void put_relative(uint32_t word, uint64_t target, unsigned from, unsigned bits) {
    const uint32_t mask = ((1U << bits) - 1) << from;
    put_number((word & ~mask) | (static_cast<uint32_t>(fit(target - here(), bits + 2) / 4) << from & mask));
  }

 private:
  static int64_t fit(uint64_t distance, unsigned bits) {
    if (sign_extend(distance, bits) != static_cast<int64_t>(distance)) throw OutOfReach();
    return static_cast<int64_t>(distance);
  }

  uint64_t address_;
  std::string bytes_;
};

class SiteWriter {
 public:
  SiteWriter(const Displacement& moved, uint64_t bias, uint64_t self)
      : moved_(moved), bias_(bias), code_(self + offsetof(PatchSite, code)), jump_(bias + moved.address) {
    site_.self = self;
    site_.helper = moved.helper != 0 ? bias + moved.helper : 0;
    site_.address = bias + moved.address;
    site_.entry = moved.entry;
    site_.length = moved.bytes.size();
    site_.returns_value = allocator_entries::linked_entry(moved.entry).shape != allocator_entries::Shape::frees;
    site_.preserves_registers = moved.must_preserve_registers;
  }

  PatchSite write(bool is_arm) {
    is_arm ? write_arm() : write_x86();
    Emitter expected(0);
    expected.put(moved_.bytes);
    expected.copy_to(site_.expected);
    jump_.copy_to(site_.replacement);
    code_.copy_to(site_.code);
    return site_;
  }

 private:
  uint64_t self_field() const { return site_.self + offsetof(PatchSite, self); }
  uint64_t next_field() const {
    return site_.self + (moved_.must_preserve_registers ? offsetof(PatchSite, preserver) : offsetof(PatchSite, hook));
  }
  uint64_t rest_of_function() const { return bias_ + moved_.instructions.back().end(); }

  void write_x86() {
    constexpr std::string_view kJump = "\xe9";
    jump_.put_relative(kJump, code_.here());
    jump_.put(std::string(site_.address + site_.length - jump_.here(), '\xcc'));
    // `push` or `movq` to xmm0, and `jmp *`.
    code_.put_relative(moved_.must_preserve_registers ? "\xff\x35" : "\xf3\x0f\x7e\x05", self_field());
    code_.put_relative("\xff\x25", next_field());
    site_.original = code_.here();
    for (const Instruction& instruction : moved_.instructions) move_x86(instruction);
    const Instruction& last = moved_.instructions.back();
    if (last.falls_through() && last.flow != Flow::call) code_.put_relative(kJump, rest_of_function());
  }

  void move_x86(const Instruction& instruction) {
    const std::string_view bytes =
        std::string_view(moved_.bytes).substr(instruction.address - moved_.address, instruction.length);
    const uint64_t target = bias_ + instruction.target;
    const size_t at = instruction.relative_at;
    if (instruction.flow == Flow::call) {
      // The callee must return into the function, which has an unwind table. So this pushes that address, and jumps.
      code_.put("\x68");
      code_.put_number(static_cast<uint32_t>(rest_of_function()));
      code_.put("\xc7\x44\x24\x04");
      code_.put_number(static_cast<uint32_t>(rest_of_function() >> 32));
      code_.put_relative("\xe9", target);
    } else if (instruction.flow == Flow::jump) {
      code_.put_relative("\xe9", target);
    } else if (instruction.flow == Flow::branch) {
      const char opcode[] = {'\x0f', static_cast<char>(0x80 | (bytes[at - 1] & 0xf))};
      code_.put_relative({opcode, sizeof opcode}, target);
    } else if (at != 0) {
      code_.put_relative(bytes.substr(0, at), target, bytes.substr(at + sizeof(int32_t)));
    } else {
      code_.put(bytes);
    }
  }

  static void jump_arm(Emitter& code, uint64_t target) { code.put_relative(kArmJump, target, 0, 26); }

  // x16 and x17 are free at any call, as a linker's veneers use them.
  void write_arm() {
    constexpr uint32_t kLoadD0 = 0x5c000000;
    jump_arm(jump_, code_.here());
    code_.put_relative(moved_.must_preserve_registers ? kArmLoad | 17 : kLoadD0, self_field(), 5, 19);
    code_.put_relative(kArmLoad | 16, next_field(), 5, 19);
    code_.put_number(kArmJumpToX16);
    site_.original = code_.here();
    move_arm(moved_.instructions.front());
  }

  void move_arm(const Instruction& instruction) {
    constexpr uint32_t kLinkRegister = 30;
    uint32_t word = 0;
    std::memcpy(&word, moved_.bytes.data(), sizeof word);
    const uint64_t target = bias_ + instruction.target;
    const auto load_and_jump = [&](uint32_t reg, uint64_t value, uint64_t to) {
      code_.put_relative(kArmLoad | reg, code_.here() + 12, 5, 19);
      jump_arm(code_, to);
      code_.put_number(uint32_t{0});
      code_.put_number(value);
    };
    if (instruction.flow == Flow::call) {
      load_and_jump(kLinkRegister, rest_of_function(), target);
    } else if (instruction.flow == Flow::jump) {
      jump_arm(code_, target);
    } else if (instruction.flow == Flow::branch) {
      const bool tests_bit = (word & 0x7e000000) == 0x36000000;
      code_.put_relative(word, code_.here() + 8, 5, tests_bit ? 14 : 19);
      jump_arm(code_, rest_of_function());
      jump_arm(code_, target);
    } else if ((word & 0x1f000000) == 0x10000000) {  // adr and adrp
      load_and_jump(word & 31, target, rest_of_function());
    } else {
      code_.put_number(word);
      jump_arm(code_, rest_of_function());
    }
  }

  const Displacement& moved_;
  const uint64_t bias_;
  Emitter code_;
  Emitter jump_;
  PatchSite site_{};
};

protocol::PatchArea header_of(const Plan& plan) {
  return {static_cast<uint32_t>(plan.displacements.size()), static_cast<uint32_t>(plan.own_code.size())};
}

using EditKind = ReusePlan::Edit::Kind;

// `target` is the hook's stub, or where the branch leads.
void put_x86_edit(Emitter& code, const ReusePlan::Edit& edit, uint64_t target) {
  const bool is_short = edit.bytes.size() == 2;
  if (edit.kind == EditKind::call_hook) {
    // A call through a slot is a byte longer, and this prefix does nothing.
    code.put_relative(edit.bytes.size() == 6 ? "\x67\xe8" : "\xe8", target);
  } else if (edit.kind == EditKind::never_branch) {
    code.put(is_short ? "\x66\x90" : std::string_view("\x66\x0f\x1f\x44\0\0", 6));
  } else if (is_short) {
    code.put(std::string{'\xeb', edit.bytes[1]});
  } else {
    code.put_relative("\xe9", target);
    code.put("\xcc");
  }
}

void put_arm_edit(Emitter& code, const ReusePlan::Edit& edit, uint64_t target) {
  constexpr uint32_t kCall = 0x94000000;
  constexpr uint32_t kNop = 0xd503201f;
  if (edit.kind == EditKind::never_branch) return code.put_number(kNop);
  code.put_relative(edit.kind == EditKind::call_hook ? kCall : kArmJump, target, 0, 26);
}

protocol::CodeEdit write_edit(const ReusePlan::Edit& edit, uint64_t address, uint64_t bias, uint64_t stub,
                              bool is_arm) {
  Emitter code(bias + address);
  (is_arm ? put_arm_edit : put_x86_edit)(code, edit, edit.kind == EditKind::call_hook ? stub : bias + edit.target);
  protocol::CodeEdit written{.address = bias + address, .length = static_cast<uint8_t>(edit.bytes.size())};
  if (code.here() != written.address + written.length) throw OutOfReach();
  edit.bytes.copy(reinterpret_cast<char*>(written.expected), sizeof written.expected);
  code.copy_to(written.replacement);
  return written;
}

template <class Record>
void append(std::vector<uint64_t>& words, const Record& record) {
  words.resize(words.size() + sizeof record / sizeof(uint64_t));
  std::memcpy(words.data() + words.size() - sizeof record / sizeof(uint64_t), &record, sizeof record);
}

}  // namespace

size_t area_bytes(const Plan& plan) { return header_of(plan).bytes(); }

std::vector<uint64_t> assemble(const Plan& plan, uint64_t bias, uint64_t area) {
  std::vector<uint64_t> words;
  append(words, header_of(plan));
  try {
    for (const Displacement& moved : plan.displacements) {
      append(words, SiteWriter(moved, bias, area + words.size() * sizeof(uint64_t)).write(plan.is_arm));
    }
  } catch (const OutOfReach&) {
    return {};
  }
  for (const protocol::CodeSpan span : plan.own_code)
    append(words, protocol::CodeSpan{bias + span.start, bias + span.end});
  return words;
}

std::vector<uint64_t> assemble(const ReusePlan& plan, uint64_t bias, uint64_t area) {
  protocol::ReuseArea header{.callee = bias + plan.callee,
                             .is_callee_in_slot = plan.is_callee_in_slot ? 1U : 0U,
                             .flag_offset = plan.flag_offset,
                             .edit_count = static_cast<uint32_t>(plan.edits.size())};
  if (plan.edits.empty() || header.bytes() > protocol::kMaxPatchBytes) return {};
  std::vector<uint64_t> words;
  try {
    const uint64_t stub = area + offsetof(protocol::ReuseArea, code);
    const uint64_t hook = area + offsetof(protocol::ReuseArea, hook);
    Emitter jump(stub);
    if (plan.is_arm) {
      jump.put_relative(kArmLoad | 16, hook, 5, 19);
      jump.put_number(kArmJumpToX16);
    } else {
      jump.put_relative("\xff\x25", hook);
    }
    jump.copy_to(header.code);
    append(words, header);
    for (const auto& [address, edit] : plan.edits) append(words, write_edit(edit, address, bias, stub, plan.is_arm));
  } catch (const OutOfReach&) {
    return {};
  }
  return words;
}

}  // namespace tracelens::patch
