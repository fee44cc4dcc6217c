#pragma once

#include <functional>
#include <optional>

#include "collector/profile/profile.h"
#include "collector/symbols/native/debug_search.h"

namespace tracelens::symbolize {

// The variable or function that one of Holder::offsets lies in.
struct RootName {
  std::string name;
  std::string type;
  std::optional<std::string> member;  // Its path. Empty in a plain pointer or container, and none if unknown.
  std::string member_type;
};

// `kind` is the root's. None if nothing has a name there.
using RootNamer = std::function<std::optional<RootName>(const std::string& kind, uint64_t offset)>;

// From the file at `path`, which has the module's symbols.
RootNamer root_namer(const profile::Module& module, const std::string& path, symbols::DebugSearch search);

}  // namespace tracelens::symbolize
