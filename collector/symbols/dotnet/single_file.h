#pragma once

#include <string>

#include "collector/symbols/dotnet/bundle.h"

namespace tracelens::jit::dotnet {

// Whether this executable is a self-contained single-file application, which has the virtual machine linked in.
bool is_single_file_host(const std::string& path);

// Nothing unless this executable is a single-file application, self-contained or not.
std::optional<Bundle> read_bundle(const std::string& path);

}  // namespace tracelens::jit::dotnet
