// Code that no unwind table describes: generated code, musl, signal trampolines, and everything on macOS.
#pragma once

#include "interpose/unwind/code.h"
#include "interpose/unwind/rule.h"

namespace tracelens::unwind {

// `pc` is the next instruction that the frame will run. Of `sp`, only the alignment matters.
// A signal trampoline is `complex`.
Rule infer_rule(const Code& code, uintptr_t pc, uintptr_t sp, bool is_interrupted);

// For compiled C that has neither a table nor, perhaps, a frame pointer. `outermost` if the code does not tell.
Rule read_rule_from_code(uintptr_t pc, uintptr_t sp);

}  // namespace tracelens::unwind
