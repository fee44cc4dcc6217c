#pragma once

namespace tracelens::dotnet {

// Whether the executable is a self-contained single-file application, which has the virtual machine linked in.
bool is_single_file_host();

}  // namespace tracelens::dotnet
