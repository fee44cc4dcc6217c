// The second unwinder, and the fast one's oracle. It is loaded only on request, because it keeps descriptors open and
// brings other libraries into the program.
#pragma once

#include <cstdint>

#include "interpose/unwind/rule.h"

namespace tracelens::unwind::libunwind {

bool load();

// Room for the frames of the tracer itself, which libunwind stores too.
inline constexpr uint32_t kSpareFrames = 16;

// Like walk_fully(). The caller keeps libunwind's own calls out of the profile, and counts the modules unloaded.
uint32_t walk(const Cursor& first, uintptr_t* addresses, uint32_t most, uint32_t unloads);

}  // namespace tracelens::unwind::libunwind
