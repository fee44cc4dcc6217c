#pragma once

#include <map>
#include <optional>
#include <string>

#include "collector/symbols/native/input_file.h"

namespace tracelens::symbols {

// For each exported function of a library, the imported functions that it jumps to instead of calling them.
using TailJumps = std::multimap<std::string, std::string>;

TailJumps read_tail_jumps(std::optional<InputFile> library);

}  // namespace tracelens::symbols
