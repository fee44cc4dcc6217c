#pragma once

#include <cstdint>
#include <string>
#include <vector>

#include "collector/symbols/dotnet/metadata_tables.h"

namespace tracelens::jit::dotnet {

// A native function that an assembly declares for P/Invoke.
struct NativeImport {
  std::string method;  // As in a frame.
  std::string library;
  std::string function;
};

std::string assembly_name(const MetadataTables& tables);

// "Namespace.Outer+Inner", as the runtime writes it. `depth` is for its own calls.
std::string type_name(const MetadataTables& tables, uint32_t type, int depth = 0);

// As in a frame. Empty if there is no such row of the table of methods.
std::string method_name(const MetadataTables& tables, uint32_t method);

std::vector<NativeImport> native_imports(const MetadataTables& tables);

}  // namespace tracelens::jit::dotnet
