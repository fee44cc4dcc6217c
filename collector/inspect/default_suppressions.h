#pragma once

#include "collector/inspect/memory.h"

namespace tracelens::inspect {

// What the executable's __lsan_default_suppressions returns, or "".
//
// Without the sanitizer, the linker does not export that function, so it is found in the symbol table. Its code is read
// and not run, which serves for one that returns a constant or a variable.
std::string read_default_suppressions(const Subject& subject, Memory& memory);

}  // namespace tracelens::inspect
