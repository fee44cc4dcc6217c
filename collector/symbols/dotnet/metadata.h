#pragma once

#include <cstdint>
#include <string>
#include <vector>

#include "collector/symbols/dotnet/metadata_tables.h"

namespace tracelens::jit::dotnet {

inline constexpr std::string_view kCoreLibrary = "System.Private.CoreLib";

// A native function that an assembly declares for P/Invoke.
struct NativeImport {
  std::string method;  // As in a frame.
  std::string library;
  std::string function;
};

std::string assembly_name(const MetadataTables& tables);
std::vector<std::string> assembly_references(const MetadataTables& tables);

// "Namespace.Outer+Inner", as the runtime writes it. `depth` is for its own calls.
std::string type_name(const MetadataTables& tables, uint32_t type, int depth = 0);

// As in a frame. Empty if there is no such row of the table of methods.
std::string method_name(const MetadataTables& tables, uint32_t method);

// As in the source: the field behind a property has the property's name. Empty unless it is a field of that type.
std::string field_name(const MetadataTables& tables, uint32_t type, uint32_t field);

std::vector<NativeImport> native_imports(const MetadataTables& tables);

}  // namespace tracelens::jit::dotnet
