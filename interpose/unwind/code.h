// What the unwinder needs to know of the process's code.
#pragma once

#include <cstdint>

#include "interpose/unwind/rule.h"

namespace tracelens::unwind {

struct Code {
  bool exists = false;
  const uint8_t* unwind_index = nullptr;  // The module's .eh_frame_hdr. Null for generated code.
  // musl has no tables, and neither has what musl-gcc links.
  bool is_module_under_musl = false;
  bool is_libc = false;
};

// Given to the unwinder when the library starts.
struct CodeLookup {
  // Takes none of the loader's locks, and does not allocate.
  Code (*find_code)(uintptr_t address);
  // For a call in code that has no unwind table. The virtual machine that made it may know better than a frame pointer.
  Rule (*rule_without_table)(uintptr_t call);
};
inline constinit CodeLookup code_lookup{};

}  // namespace tracelens::unwind
