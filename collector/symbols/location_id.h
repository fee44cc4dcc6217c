#pragma once

#include <cstdint>

namespace tracelens::symbols {

// An instruction of a module, or of one process's generated code. Locations hands these out, and Symbolizer names them.
enum class LocationId : uint32_t { none, cut, folded, first_real };

}  // namespace tracelens::symbols
