#include "collector/symbols/dotnet/metadata.h"

#include "collector/symbols/dotnet/method_names.h"

namespace tracelens::jit::dotnet {
namespace {

constexpr Column kAssemblyName{Table::assembly, 7};
constexpr Column kReferencedName{Table::assembly_ref, 6};
constexpr Column kFieldName{Table::field, 1};
constexpr Column kFirstFieldOfType{Table::type_def, 4};
constexpr Column kTypeName{Table::type_def, 1};
constexpr Column kTypeNamespace{Table::type_def, 2};
constexpr Column kFirstMethodOfType{Table::type_def, 5};
constexpr Column kMethodName{Table::method_def, 3};
constexpr Column kNestedType{Table::nested_class, 0};
constexpr Column kEnclosingType{Table::nested_class, 1};
constexpr Column kImportingMember{Table::impl_map, 1};
constexpr Column kImportedFunction{Table::impl_map, 2};
constexpr Column kImportedLibrary{Table::impl_map, 3};
constexpr Column kLibraryName{Table::module_ref, 0};

constexpr int kDeepestNesting = 32;

// The last row whose value in a sorted column is at most `value`, or 0.
uint32_t last_row_up_to(const MetadataTables& tables, Column column, uint32_t value) {
  uint32_t low = 0;
  for (uint32_t high = tables.rows(column.table); low < high;) {
    uint32_t middle = low + (high - low + 1) / 2;
    if (tables.number(column, middle) <= value) {
      low = middle;
    } else {
      high = middle - 1;
    }
  }
  return low;
}

}  // namespace

std::string type_name(const MetadataTables& tables, uint32_t type, int depth) {
  std::string outer;
  uint32_t nesting = last_row_up_to(tables, kNestedType, type);
  if (nesting != 0 && tables.number(kNestedType, nesting) == type && depth < kDeepestNesting) {
    outer = type_name(tables, tables.number(kEnclosingType, nesting), depth + 1) + '+';
  }
  if (std::string_view space = tables.text(kTypeNamespace, type); !space.empty()) outer.append(space).append(".");
  return outer.append(tables.text(kTypeName, type));
}

std::string assembly_name(const MetadataTables& tables) { return std::string(tables.text(kAssemblyName, 1)); }

std::vector<std::string> assembly_references(const MetadataTables& tables) {
  std::vector<std::string> names;
  for (uint32_t row = 1; row <= tables.rows(Table::assembly_ref); ++row)
    names.emplace_back(tables.text(kReferencedName, row));
  return names;
}

std::string field_name(const MetadataTables& tables, uint32_t type, uint32_t field) {
  if (last_row_up_to(tables, kFirstFieldOfType, field) != type) return {};
  const std::string_view name = tables.text(kFieldName, field);
  // F# keeps a value or a record's field as name@, or as name@LINE.
  if (const size_t mark = name.find_last_not_of("0123456789"); mark > 0 && mark < name.size() && name[mark] == '@')
    return std::string(name.substr(0, mark));
  // The C# compiler also writes a captured parameter as <name>P, and a local of an async method as <name>5__1.
  const size_t end = name.starts_with('<') ? name.find('>') : 0;
  return std::string(end > 1 && end != std::string_view::npos ? name.substr(1, end - 1) : name);
}

std::string method_name(const MetadataTables& tables, uint32_t method) {
  std::string_view name = tables.text(kMethodName, method);
  if (name.empty()) return {};
  return source_name(type_name(tables, last_row_up_to(tables, kFirstMethodOfType, method)), name);
}

std::vector<NativeImport> native_imports(const MetadataTables& tables) {
  std::vector<NativeImport> imports;
  for (uint32_t row = 1; row <= tables.rows(Table::impl_map); ++row) {
    imports.push_back({method_name(tables, tables.number(kImportingMember, row) >> 1),
                       std::string(tables.text(kLibraryName, tables.number(kImportedLibrary, row))),
                       std::string(tables.text(kImportedFunction, row))});
  }
  return imports;
}

}  // namespace tracelens::jit::dotnet
