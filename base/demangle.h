#pragma once

#include <string>
#include <string_view>

namespace tracelens {

// A C++ or Rust symbol as its author wrote it, without a return type. Any symbol loses its version ("@GLIBC_2.2.5")
// and what the optimiser appended (".cold", ".isra.0"), so that all parts of a function read the same.
std::string demangle(std::string_view symbol);

}  // namespace tracelens
