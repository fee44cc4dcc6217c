// Which library a program can have preloaded. The wrong one would stop it, or make its loader complain.
//   ProgramKind kind_of_program(int folder, const char* path);  // Follows "#!". Safe in a vfork child.
#pragma once

#include <cstdint>

namespace tracelens::protocol {

// Compared with the code that asks.
enum class ProgramKind : uint8_t { unknown, alike, statically_linked, other_libc, other_cpu, is_32_bit };

// Ends the name of the interpreter in the first bytes of a script, and returns it. Null if they are not a script's.
inline const char* script_interpreter(char* text) {
  if (text[0] != '#' || text[1] != '!') return nullptr;
  char* name = text + 2 + __builtin_strspn(text + 2, " \t");
  name[__builtin_strcspn(name, " \t\n")] = '\0';
  return name;
}
inline constexpr int kMaxInterpreters = 5;

}  // namespace tracelens::protocol

#if defined(__linux__)
#include "interpose/protocol/program_linux.h"
#else
#include "interpose/protocol/program_darwin.h"
#endif
