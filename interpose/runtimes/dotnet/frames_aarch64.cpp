#include "interpose/runtimes/dotnet/managed.h"

namespace tracelens::dotnet {

// On Arm every managed method that makes a call keeps a frame record.
unwind::Rule rule_for_generated_code(uintptr_t) { return unwind::kFramePointerRule; }

}  // namespace tracelens::dotnet
