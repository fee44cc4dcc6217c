// The tables of an assembly's metadata, as ECMA-335 (partition II, chapters 22 and 24) lays them out.
#pragma once

#include <array>
#include <cstdint>
#include <optional>
#include <string>
#include <string_view>

namespace tracelens::jit::dotnet {

// In the standard's order, as the position is the table's number.
// clang-format off
enum class Table : uint8_t {
  module, type_ref, type_def, field_ptr, field, method_ptr, method_def, param_ptr, param, interface_impl, member_ref,
  constant, custom_attribute, field_marshal, decl_security, class_layout, field_layout, stand_alone_sig, event_map,
  event_ptr, event, property_map, property_ptr, property, method_semantics, method_impl, module_ref, type_spec,
  impl_map, field_rva, enc_log, enc_map, assembly, assembly_processor, assembly_os, assembly_ref,
  assembly_ref_processor, assembly_ref_os, file, exported_type, manifest_resource, nested_class, generic_param,
  method_spec, generic_param_constraint
};
// clang-format on

struct Column {
  Table table;
  uint8_t index;
};

class MetadataTables {
 public:
  static std::optional<MetadataTables> parse(std::string_view metadata);

  uint32_t rows(Table table) const { return tables_[static_cast<size_t>(table)].rows; }

  // Rows count from 1. A row that does not exist reads as 0, or as "".
  uint32_t number(Column column, uint32_t row) const;
  std::string_view text(Column column, uint32_t row) const;

 private:
  static constexpr size_t kMostTables = 64;
  static constexpr size_t kMostColumns = 9;

  struct Layout {
    uint32_t rows = 0;
    uint64_t start = 0;
    uint8_t row_size = 0;
    std::array<uint8_t, kMostColumns + 1> offsets{};  // Of each column in a row, then of the row's end.
  };

  bool lay_out();

  std::string stream_;
  std::string strings_;
  std::array<Layout, kMostTables> tables_;
};

}  // namespace tracelens::jit::dotnet
