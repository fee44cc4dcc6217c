// What the patcher needs to know of an instruction, on either CPU. A collector may serve an emulated process, so it
// has both decoders.
#pragma once

#include <cstdint>
#include <optional>
#include <string_view>
#include <vector>

namespace tracelens::patch {

enum class Flow : uint8_t { next, call, jump, branch, indirect_call, indirect_jump, stop };

// What an instruction does with the fixed address in `target`.
enum class Access : uint8_t { none, address, read, write, update };

struct Instruction {
  uint64_t address = 0;
  uint64_t target = 0;  // Of a direct call, jump or branch, or else of `access`.
  // An immediate of four bytes or more, which is how x86-64 code at a fixed address takes an address. On Arm, only a
  // mask of the lowest 33 bits.
  uint64_t constant = 0;
  int32_t offset = 0;  // From the register through which it reads memory, unless that is the stack's.
  uint8_t length = 0;
  Flow flow = Flow::next;
  Access access = Access::none;
  uint8_t relative_at = 0;  // On x86-64, where it holds a distance from its own end. 0 if it has none.
  bool is_padding = false;
  bool uses_sve = false;
  bool tests_lowest_bit = false;
  bool branches_on_zero = false;  // `je`, `jne`, `cbz` or `cbnz`.

  uint64_t end() const { return address + length; }
  bool reads_second_half() const { return (offset & 7) == 4; }  // Of an aligned word.
  bool is_direct() const { return flow == Flow::call || flow == Flow::jump || flow == Flow::branch; }
  bool falls_through() const { return flow != Flow::jump && flow != Flow::indirect_jump && flow != Flow::stop; }
};

// All the instructions of a function that starts at `address`. Nothing if one of them is not understood.
std::optional<std::vector<Instruction>> decode_x86(std::string_view code, uint64_t address);
std::optional<std::vector<Instruction>> decode_arm(std::string_view code, uint64_t address);

constexpr int64_t sign_extend(uint64_t value, unsigned bits) {
  return static_cast<int64_t>(value << (64 - bits)) >> (64 - bits);
}

}  // namespace tracelens::patch
