#include "collector/symbols/native/origin.h"

#include <fmt/format.h>
#include <unistd.h>

#include <algorithm>
#include <array>

#include "base/text.h"
#include "collector/profile/dotnet_modules.h"

namespace tracelens::symbols {
namespace {

using namespace std::string_view_literals;

constexpr std::array kSystemLibraries = {
    "libc.so"sv,    "libc.musl"sv,  "libm.so"sv,    "libdl.so"sv,     "librt.so"sv, "libpthread.so"sv, "libnss_"sv,
    "libresolv."sv, "ld-linux"sv,   "ld-musl"sv,    "linux-vdso"sv,   "[vdso]"sv,   "libgcc_s."sv,     "libstdc++."sv,
    "libc++."sv,    "libc++abi."sv, "libsystem_"sv, "libSystem.B."sv, "libdyld."sv, "libobjc."sv,      "libjvm."sv};

constexpr std::array kRuntimeExecutables = {"dotnet"sv, "corerun"sv, "dyld"sv};

}  // namespace

profile::Origin module_origin(std::string_view path, bool is_executable) {
  std::string_view name = base_name(path);
  if (starts_with_any(name, kSystemLibraries) || profile::is_dotnet_runtime(name) ||
      std::ranges::find(kRuntimeExecutables, name) != kRuntimeExecutables.end()) {
    return profile::Origin::runtime;
  }
  if (!is_executable) return profile::Origin::library;
  // A .NET application's executable is a copy of the runtime's launcher, with the application's name.
  bool is_launcher = access((std::string(path) + ".runtimeconfig.json").c_str(), F_OK) == 0;
  return is_launcher ? profile::Origin::runtime : profile::Origin::application;
}

void complete_frame(Symbol& frame, const std::string& module, profile::Origin module_origin, uint64_t address) {
  if (frame.function.empty()) frame.function = fmt::format("{}+{:#x}", base_name(module), address);
  frame.module = module;
  frame.origin = is_standard_library(frame.function, frame.file) ? profile::Origin::runtime : module_origin;
}

bool is_standard_library(std::string_view function, std::string_view file) {
  if (file.empty()) return starts_with_any(function, std::array{"std::"sv, "__gnu_cxx::"sv});
  return file.find("/include/c++/") != std::string_view::npos ||
         starts_with_any(file, std::array{"/rustc/"sv, "/rust/deps/"sv, "/usr/src/rustc-"sv});
}

bool is_rusts_library(std::string_view symbol, std::string_view function) {
  if (starts_with_any(function, std::array{"__rust_"sv, "__rdl_"sv, "__rg_"sv, "__rustc::"sv})) return true;
  constexpr size_t kHashSize = 20;  // 17h, 16 digits and E.
  symbol = symbol.substr(0, symbol.find(".llvm."));
  const bool has_hash =
      symbol.size() > kHashSize && symbol.substr(symbol.size() - kHashSize).starts_with("17h") && symbol.ends_with('E');
  if (!has_hash && !symbol.starts_with("_R")) return false;
  // The first path names the crate, also in `<&T as core::fmt::Display>::fmt`.
  const std::string_view head = function.substr(0, function.find("::"));
  const std::string_view crate = head.substr(head.find_last_of("<&([ ") + 1);
  return crate == "std" || crate == "core" || crate == "alloc" || crate == "hashbrown";
}

}  // namespace tracelens::symbols
