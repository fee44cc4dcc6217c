// Puts new names in a finished profile.
#pragma once

#include <map>

#include "collector/symbols/native/symbol.h"

namespace tracelens::symbolize {

// The frames at each of a module's offsets, outermost first.
using ModuleNames = std::map<uint64_t, std::vector<symbols::Symbol>>;

// `names` is by index of module, and has every offset of the modules that it has. Stacks keep their numbers.
void rename_frames(profile::Profile& profile, const std::map<uint32_t, ModuleNames>& names);

}  // namespace tracelens::symbolize
