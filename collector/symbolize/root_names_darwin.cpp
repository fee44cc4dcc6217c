#include "collector/symbolize/root_names.h"

namespace tracelens::symbolize {

// Holders are found only on Linux, whose files this system does not read.
// NOLINTNEXTLINE(performance-unnecessary-value-param)
RootNamer root_namer(const profile::Module& /*module*/, const std::string& /*path*/, symbols::DebugSearch /*search*/) {
  return [](const std::string& /*kind*/, uint64_t /*offset*/) { return std::optional<RootName>(); };
}

}  // namespace tracelens::symbolize
