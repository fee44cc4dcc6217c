// What the unwinder needs to know of the process's code. session/modules.cpp answers.
#pragma once

#include <cstdint>

namespace tracelens::unwind {

struct Code {
  bool exists = false;
  const uint8_t* unwind_index = nullptr;  // The module's .eh_frame_hdr. Null for generated code.
};

// Takes none of the loader's locks, and does not allocate.
Code find_code(uintptr_t address);

}  // namespace tracelens::unwind
