#include "collector/platform/kernel_features.h"

namespace tracelens::platform {

// Every release of macOS that can run tracelens has all that it uses.
std::vector<std::string> missing_kernel_features() { return {}; }

}  // namespace tracelens::platform
