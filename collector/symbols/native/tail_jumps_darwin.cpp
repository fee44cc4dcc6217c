#include "collector/symbols/native/tail_jumps.h"

namespace tracelens::symbols {

// Only managed frames need these, and those are not named on macOS.
TailJumps read_tail_jumps(std::optional<InputFile> /*library*/) { return {}; }

}  // namespace tracelens::symbols
