#include "interpose/unwind/no_table.h"

namespace tracelens::unwind {

// Compilers for this CPU keep the frame pointer in every function that calls another, unless told not to.
Rule read_rule_from_code(uintptr_t /*pc*/, uintptr_t /*sp*/) { return kFramePointerRule; }

}  // namespace tracelens::unwind
