// The libunwind that serves as the second unwinder does not exist for macOS.
#include "interpose/unwind/libunwind.h"

namespace tracelens::unwind::libunwind {

bool load() { return false; }

uint32_t walk(const Cursor&, uintptr_t*, uint32_t, uint32_t) { return 0; }

}  // namespace tracelens::unwind::libunwind
