#include "collector/symbols/dotnet/single_file.h"

namespace tracelens::jit::dotnet {

// .NET is not recognised on macOS.
bool is_single_file_host(const std::string& /*path*/) { return false; }

std::optional<Bundle> read_bundle(const std::string& /*path*/) { return std::nullopt; }

}  // namespace tracelens::jit::dotnet
