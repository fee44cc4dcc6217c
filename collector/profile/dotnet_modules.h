// Recognises the native modules of .NET by their paths, for the collector and the viewer.
#pragma once

#include <algorithm>
#include <array>
#include <string_view>

namespace tracelens::profile {

// The virtual machine itself. A process that loads it is a .NET process.
constexpr bool is_coreclr(std::string_view path) { return path.substr(path.rfind('/') + 1).starts_with("libcoreclr."); }

// The virtual machine, its JIT compiler, collector and other plug-ins, and the libraries that start it.
// Not the libSystem.*.Native shims: the framework calls them through P/Invoke, for the application.
constexpr bool is_dotnet_runtime(std::string_view path) {
  constexpr std::array<std::string_view, 6> kOthers = {"libcoreclrtraceptprovider.", "libclrjit.",  "libclrgc",
                                                       "libclrinterpreter.",         "libhostfxr.", "libhostpolicy."};
  const std::string_view name = path.substr(path.rfind('/') + 1);
  return is_coreclr(name) ||
         std::ranges::any_of(kOthers, [&](std::string_view start) { return name.starts_with(start); });
}

}  // namespace tracelens::profile
