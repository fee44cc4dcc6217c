// Whose code a native frame is.
#pragma once

#include <string_view>

#include "collector/symbols/native/symbol.h"

namespace tracelens::symbols {

inline std::string_view base_name(std::string_view path) { return path.substr(path.rfind('/') + 1); }

profile::Origin module_origin(std::string_view path, bool is_executable);

// Gives a frame at `address` its module and its origin, and a name if it has none.
void complete_frame(Symbol& frame, const std::string& module, profile::Origin module_origin, uint64_t address);

// Whether this is code of the C++ or Rust standard library, which is compiled into its users' modules.
bool is_standard_library(std::string_view function, std::string_view file);

// The same by the name alone, which a C++ program's own namespace `core` could have too: hence the mangled `symbol`.
bool is_rusts_library(std::string_view symbol, std::string_view function);

}  // namespace tracelens::symbols
