#include "collector/symbols/origin.h"

#include <unistd.h>

#include <algorithm>
#include <array>

namespace tracelens::symbols {
namespace {

using namespace std::string_view_literals;

constexpr std::array kSystemLibraries = {
    "libc.so"sv,    "libc.musl"sv,  "libm.so"sv,    "libdl.so"sv,     "librt.so"sv, "libpthread.so"sv, "libnss_"sv,
    "libresolv."sv, "ld-linux"sv,   "ld-musl"sv,    "linux-vdso"sv,   "[vdso]"sv,   "libgcc_s."sv,     "libstdc++."sv,
    "libc++."sv,    "libc++abi."sv, "libsystem_"sv, "libSystem.B."sv, "libdyld."sv, "libobjc."sv,      "libjvm."sv};

// The libSystem.*.Native shims are absent: the framework calls them through P/Invoke, for the application.
constexpr std::array kDotnetLibraries = {"libcoreclr"sv,  "libclrjit."sv,     "libclrgc"sv,
                                         "libhostfxr."sv, "libhostpolicy."sv, "libclrinterpreter."sv};
constexpr std::array kRuntimeExecutables = {"dotnet"sv, "corerun"sv, "dyld"sv};

bool starts_with_any(std::string_view text, const auto& prefixes) {
  return std::ranges::any_of(prefixes, [&](std::string_view prefix) { return text.starts_with(prefix); });
}

}  // namespace

profile::Origin module_origin(std::string_view path, bool is_executable) {
  std::string_view name = base_name(path);
  if (starts_with_any(name, kSystemLibraries) || starts_with_any(name, kDotnetLibraries) ||
      std::ranges::find(kRuntimeExecutables, name) != kRuntimeExecutables.end()) {
    return profile::Origin::runtime;
  }
  if (!is_executable) return profile::Origin::library;
  // A .NET application's executable is a copy of the runtime's launcher, with the application's name.
  bool is_launcher = access((std::string(path) + ".runtimeconfig.json").c_str(), F_OK) == 0;
  return is_launcher ? profile::Origin::runtime : profile::Origin::application;
}

bool is_standard_library(std::string_view function, std::string_view file) {
  if (file.empty()) return starts_with_any(function, std::array{"std::"sv, "__gnu_cxx::"sv});
  return file.find("/include/c++/") != std::string_view::npos || file.starts_with("/rustc/");
}

}  // namespace tracelens::symbols
