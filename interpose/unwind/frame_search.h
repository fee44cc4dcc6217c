#pragma once

#include "interpose/unwind/code.h"
#include "interpose/unwind/frame_info.h"

namespace tracelens::unwind {

// Reads what any unwind table says about an instruction of that code. False if none describes it.
inline bool find_frame(const Code& code, uintptr_t address, FrameInfo& frame) {
  if (!code.exists) return false;
  if (frame.read(code.unwind_index, address)) return true;
  FrameEntry entry;
  return code_lookup.find_unindexed_entry(address, entry) && frame.read(entry, address);
}

}  // namespace tracelens::unwind
