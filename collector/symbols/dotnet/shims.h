#pragma once

#include <map>
#include <optional>
#include <string>
#include <vector>

#include "collector/symbols/dotnet/assembly_origins.h"
#include "collector/symbols/dotnet/loaded_files.h"
#include "collector/symbols/native/symbol.h"
#include "collector/symbols/native/tail_jumps.h"

namespace tracelens::jit::dotnet {

// Recovers a native function that managed code called and that left the stack by jumping on to libc, as
// SystemNative_GetPid does. It answers only where the imports of the assemblies allow just one such function.
class Shims {
 public:
  Shims(LoadedFiles& files, AssemblyOrigins& origins) : files_(files), origins_(origins) {}

  std::optional<symbols::Symbol> between(const symbols::Symbol& caller, std::string_view function);

 private:
  // An import that may end in the interposed function.
  struct Route {
    std::string method;
    std::string shim;  // Empty if it imports that function itself, or its way is not known.
    std::string library;
  };

  void add_routes(std::vector<Route>& routes, std::string_view assembly, std::string_view function);
  bool jumps_to(const FileMapping& library, const std::string& shim, std::string_view function);

  LoadedFiles& files_;
  AssemblyOrigins& origins_;
  std::map<std::string, std::vector<NativeImport>> imports_;  // By the assembly's path.
  std::map<std::string, symbols::TailJumps> jumps_;           // By the library's path.
};

}  // namespace tracelens::jit::dotnet
