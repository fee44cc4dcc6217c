// Proves that an allocator's entry points can be hooked, and says how.
#pragma once

#include <map>
#include <string>

#include "collector/patch/instruction.h"
#include "interpose/protocol/patch.h"

namespace tracelens::patch {

// The start of an entry point, which moves to a stub. Addresses are the file's own.
struct Displacement {
  uint16_t entry = 0;
  uint64_t helper = 0;
  uint64_t address = 0;
  std::string bytes;                      // All that the jump replaces, with any padding after a short function.
  std::vector<Instruction> instructions;  // Without that padding.
  // A compiler that sees which registers a function leaves alone lets its callers keep values there.
  bool must_preserve_registers = false;
};

struct Plan {
  bool is_arm = false;
  bool owns_break = false;
  std::vector<Displacement> displacements;
  std::vector<protocol::CodeSpan> own_code;
  std::vector<protocol::CodeSpan> arrays;  // The variables that are large enough to be a heap.
};

// See protocol::ReuseArea. Addresses are the file's own.
struct ReusePlan {
  struct Edit {
    enum class Kind : uint8_t { call_hook, always_branch, never_branch };
    Kind kind = Kind::call_hook;
    uint64_t target = 0;
    std::string bytes;
  };

  bool is_arm = false;
  uint64_t callee = 0;
  bool is_callee_in_slot = false;
  bool misses_some = false;  // Of the places where an object is made.
  uint32_t flag_offset = 0;
  std::map<uint64_t, Edit> edits;  // By address.
};

// What a module's file holds. Both parts are empty if it has no allocator.
struct Study {
  std::optional<Plan> plan;
  std::string why_unsafe;      // As a clause.
  bool is_own_malloc = false;  // Rather than one of the allocators that are known by name.
};

}  // namespace tracelens::patch
