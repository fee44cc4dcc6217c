// The tables of an assembly's metadata, as ECMA-335 (partition II, chapters 22 and 24) lays them out.
#pragma once

#include <array>
#include <cstdint>
#include <optional>
#include <string>
#include <string_view>

#include "collector/symbols/jit/byte_reader.h"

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

// ECMA-335's compressed integer: big-endian, in 1, 2 or 4 bytes.
uint32_t read_compressed(ByteReader& reader);

// One stream of an assembly's metadata or of a portable PDB. Empty if there is none.
std::string_view metadata_stream(std::string_view metadata, std::string_view name);

// The start of the stream "#~".
struct TablesHeader {
  static constexpr size_t kMostTables = 64;

  // Leaves `stream` at the first table's first row.
  explicit TablesHeader(ByteReader& stream);

  int text_index_size = 0;
  int guid_index_size = 0;
  int blob_index_size = 0;
  std::array<uint32_t, kMostTables> rows{};
};

class MetadataTables {
 public:
  static std::optional<MetadataTables> parse(std::string_view metadata);

  uint32_t rows(Table table) const { return tables_[static_cast<size_t>(table)].rows; }

  // Rows count from 1. A row that does not exist reads as 0, or as "".
  uint32_t number(Column column, uint32_t row) const;
  std::string_view text(Column column, uint32_t row) const;

 private:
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
  std::array<Layout, TablesHeader::kMostTables> tables_;
};

}  // namespace tracelens::jit::dotnet
