#pragma once

#include <string_view>

#include "collector/symbols/native/symbol.h"

namespace tracelens::jit {

// The frame for an entry in the perf map of a runtime other than .NET. V8's entries, such as
// "JS:*render /app/page.js:12:3", lose their tier and give their file. Any other is kept as it is.
symbols::Symbol script_symbol(std::string_view entry);

}  // namespace tracelens::jit
