// Lines from a dSYM on macOS, which has no libdw. Apple's atos comes with the tools that make a dSYM.
#pragma once

#include <map>
#include <optional>
#include <set>

#include "collector/symbols/native/mach_o.h"
#include "collector/symbols/native/symbol.h"

namespace tracelens::symbols {

// The frames at each address that has a line, outermost first. None if atos cannot be run, or its answer not be read.
std::optional<std::map<uint64_t, std::vector<Symbol>>> ask_atos(const std::string& path, const MachOImage& image,
                                                                const std::set<uint64_t>& addresses);

}  // namespace tracelens::symbols
