#include <fmt/format.h>

#include <algorithm>

#include "collector/patch/proof.h"

namespace tracelens::patch {
namespace {

constexpr uint64_t kX86JumpBytes = 5;

// A landing pad for indirect calls, which has to stay.
uint64_t landing_pad_bytes(uint64_t function, const ModuleCode& code) {
  constexpr std::string_view kEndbr64 = "\xf3\x0f\x1e\xfa";
  constexpr std::string_view kBtiC = "\x5f\x24\x03\xd5";
  return code.bytes(function, 4) == (code.is_arm() ? kBtiC : kEndbr64) ? 4 : 0;
}

bool can_run_elsewhere(const Instruction& instruction, std::string_view bytes, bool is_arm) {
  // It would return into the stub, where an exception or a stack walk could not go on.
  if (instruction.flow == Flow::indirect_call) return false;
  if (is_arm) return instruction.access != Access::read;
  // `loop` and `jrcxz` have no long form.
  return instruction.flow != Flow::branch || (bytes[instruction.relative_at - 1] & 0xfc) != 0xe0;
}

// The function that the loader binds is unknown to the compiler, so every caller must expect it to change all the
// registers that the convention allows.
bool calls_an_import(uint64_t entry, ModuleCode& code) {
  Addresses seen{entry};
  for (std::vector<uint64_t> to_follow{entry}; !to_follow.empty();) {
    const uint64_t function = to_follow.back();
    to_follow.pop_back();
    const auto is_import = [&](const Instruction& instruction) { return code.is_import(instruction); };
    if (std::ranges::any_of(code.instructions(function), is_import)) return true;
    for (const uint64_t callee : code.callees(function)) {
      if (seen.insert(callee).second) to_follow.push_back(callee);
    }
  }
  return false;
}

Displacement displace(uint64_t function, const EntryPoint& point, ModuleCode& code) {
  Displacement moved{point.number, point.helper, function + landing_pad_bytes(function, code)};
  const uint64_t least_end = moved.address + (code.is_arm() ? 4 : kX86JumpBytes);
  uint64_t end = moved.address;
  for (const Instruction& instruction : code.instructions(function)) {
    if (instruction.address < moved.address) continue;
    if (!can_run_elsewhere(instruction, code.bytes(instruction.address, instruction.length), code.is_arm())) {
      throw Unsafe{fmt::format("{} starts with an instruction that cannot be moved", code.describe(function))};
    }
    moved.instructions.push_back(instruction);
    end = instruction.end();
    if (end >= least_end || !instruction.falls_through()) break;
  }
  if (end < least_end) {
    constexpr uint64_t kLongestPadding = 64;
    const uint64_t room = std::min(code.limit_of(function) - end, kLongestPadding);
    const auto rest = decode_x86(code.bytes(end, room), end).value_or(std::vector<Instruction>{{}});
    const auto is_spare = [&](const Instruction& each) { return each.is_padding || each.address >= least_end; };
    const bool has_ended = !moved.instructions.empty() && !moved.instructions.back().falls_through();
    if (code.is_arm() || !has_ended || end + room < least_end || !std::ranges::all_of(rest, is_spare)) {
      throw Unsafe{fmt::format("{} is too short for a jump", code.describe(function))};
    }
    end = least_end;
  }
  moved.bytes = code.bytes(moved.address, end - moved.address);
  moved.must_preserve_registers = !calls_an_import(function, code);
  return moved;
}

class InteriorGuard {
 public:
  explicit InteriorGuard(ModuleCode& code) : code_(code) {}

  void add(const Displacement& moved) {
    for (uint64_t offset = 1; offset < moved.bytes.size(); ++offset) interior_.insert(moved.address + offset);
  }

  void check_code_near(const Displacement& moved) {
    constexpr uint64_t kShortJump = 130;
    const uint64_t entry = code_.function_at(moved.address);
    // A loop would pass through the hook at each turn.
    for (const Instruction& instruction : code_.instructions(entry)) {
      const bool loops = instruction.target >= entry && instruction.target <= moved.address;
      if (instruction.is_direct() && instruction.flow != Flow::call && loops) refuse(moved.address);
    }
    if (code_.is_arm()) return;
    for (uint64_t address = moved.address - kShortJump; address < moved.address + 2 * kShortJump;) {
      const uint64_t function = code_.function_at(address);
      address = std::max(address + 1, code_.limit_of(function));
      if (function == 0) continue;
      for (const Instruction& instruction : code_.instructions(function)) check(instruction.target);
    }
    check_jump_tables(entry);
  }

  void check_all_code() {
    // An instruction there is four bytes long, and just one is replaced.
    if (code_.is_arm()) return;
    code_.for_each_reference(interior_, [&](uint64_t function, const Instruction& each) {
      // Elsewhere, a constant that is equal to such an address is only a number.
      const bool is_constant = each.access == Access::address && each.relative_at == 0;
      if (!is_constant || function == code_.function_at(each.target)) refuse(each.target);
    });
    if (has_computed_jump_) code_.for_each_stored_address(interior_, [&](uint64_t address) { refuse(address); });
  }

 private:
  [[noreturn]] void refuse(uint64_t address) const {
    throw Unsafe{fmt::format("a jump leads into the first bytes of {}", code_.describe(code_.function_at(address)))};
  }
  void check(uint64_t address) const {
    if (interior_.contains(address)) refuse(address);
  }

  // A table of distances from its own start, whose address the function takes.
  void check_jump_tables(uint64_t function) {
    constexpr uint64_t kLongestTable = 64 << 10;
    const std::vector<Instruction>& instructions = code_.instructions(function);
    const auto is_computed = [&](const Instruction& each) {
      return each.flow == Flow::indirect_jump && !code_.is_import(each);
    };
    if (std::ranges::none_of(instructions, is_computed)) return;
    has_computed_jump_ = true;
    for (const Instruction& instruction : instructions) {
      if (instruction.access != Access::address) continue;
      for (const int32_t distance : symbols::records<int32_t>(code_.bytes(instruction.target, kLongestTable))) {
        if (code_.function_at(instruction.target + distance) == 0) break;
        check(instruction.target + distance);
      }
    }
  }

  ModuleCode& code_;
  Addresses interior_;
  bool has_computed_jump_ = false;
};

// The hook that keeps every register does not know those of SVE.
void check_callers_for_sve(const Addresses& entries, ModuleCode& code) {
  code.for_each_reference(entries, [&](uint64_t function, const Instruction& /*call*/) {
    if (std::ranges::any_of(code.instructions(function), &Instruction::uses_sve)) {
      throw Unsafe{fmt::format("{} may keep SVE registers across a call of it", code.describe(function))};
    }
  });
}

void check_module(const ModuleCode& code) {
  const symbols::ElfFile& file = code.file();
  for (const Elf64_Dyn& tag : symbols::records<Elf64_Dyn>(file.content(file.section(".dynamic")))) {
    if (tag.d_tag == DT_TEXTREL || (tag.d_tag == DT_FLAGS && (tag.d_un.d_val & DF_TEXTREL) != 0)) {
      throw Unsafe{"the loader rewrites its code"};
    }
  }
}

}  // namespace

std::vector<Displacement> displace_entries(const LinkedAllocator& allocator, ModuleCode& code) {
  check_module(code);
  std::vector<Displacement> all;
  InteriorGuard guard(code);
  Addresses preserving;
  for (const auto& [address, point] : allocator.entries) {
    if (code.function_at(address) != address) throw Unsafe{"its symbols do not match its code"};
    all.push_back(displace(address, point, code));
    guard.add(all.back());
    if (all.back().must_preserve_registers) preserving.insert(address);
  }
  for (const Displacement& moved : all) guard.check_code_near(moved);
  guard.check_all_code();
  if (code.is_arm()) check_callers_for_sve(preserving, code);
  return all;
}

}  // namespace tracelens::patch
