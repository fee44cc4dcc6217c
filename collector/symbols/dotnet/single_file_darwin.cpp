#include "collector/symbols/dotnet/single_file.h"

namespace tracelens::jit::dotnet {

// .NET is not recognised on macOS.
bool is_single_file_host(const std::string& /*path*/) { return false; }

}  // namespace tracelens::jit::dotnet
