// Runs a seccomp filter as the kernel would.
#pragma once

#include <cstdint>
#include <span>

namespace tracelens::platform {

// The kernel's sock_filter and seccomp_data. musl has no headers for them.
struct BpfInstruction {
  uint16_t code;
  uint8_t if_true;
  uint8_t if_false;
  uint32_t constant;
};

struct BpfInput {
  int32_t number;
  uint32_t architecture;
  uint64_t instruction_pointer;
  uint64_t arguments[6];
};

inline constexpr uint32_t kSeccompKill = 0x80000000;
inline constexpr uint32_t kSeccompLog = 0x7ffc0000;
inline constexpr uint32_t kSeccompAllow = 0x7fff0000;

// The filter's return value. A program that the kernel would not accept gives kSeccompKill.
uint32_t run_filter(std::span<const BpfInstruction> program, const BpfInput& input);

}  // namespace tracelens::platform
