#pragma once

#include <string>

namespace tracelens::jit::dotnet {

// Whether this executable is a self-contained single-file application, which has the virtual machine linked in.
bool is_single_file_host(const std::string& path);

}  // namespace tracelens::jit::dotnet
