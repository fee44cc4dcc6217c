#include "collector/symbols/dotnet/metadata_tables.h"

#include <algorithm>
#include <vector>

namespace tracelens::jit::dotnet {
namespace {

constexpr uint32_t kSignature = 0x424A5342;
constexpr uint8_t kWideStrings = 1;
constexpr uint8_t kWideGuids = 2;
constexpr uint8_t kWideBlobs = 4;
constexpr uint8_t kExtraData = 0x40;

// The size in bytes of each column of each table, up to the last table that names need.
std::vector<std::vector<int>> column_sizes(const MetadataTables& tables, const TablesHeader& header) {
  using enum Table;
  // An index into one of several tables keeps its low bits to say which.
  auto coded = [&](int tag_bits, std::initializer_list<Table> choices) {
    return std::ranges::any_of(choices, [&](Table table) { return tables.rows(table) >> (16 - tag_bits) != 0; }) ? 4
                                                                                                                 : 2;
  };
  auto row_of = [&](Table table) { return coded(0, {table}); };
  const int text = header.text_index_size;
  const int guid = header.guid_index_size;
  const int blob = header.blob_index_size;
  const int any_type = coded(2, {type_def, type_ref, type_spec});
  const int any_method = coded(1, {method_def, member_ref});
  const int implementation = coded(2, {file, assembly_ref, exported_type});
  const int attributed = coded(5, {method_def,        field,         type_ref,
                                   type_def,          param,         interface_impl,
                                   member_ref,        module,        decl_security,
                                   property,          event,         stand_alone_sig,
                                   module_ref,        type_spec,     assembly,
                                   assembly_ref,      file,          exported_type,
                                   manifest_resource, generic_param, generic_param_constraint,
                                   method_spec});
  return {
      {2, text, guid, guid, guid},                                                      // module
      {coded(2, {module, module_ref, assembly_ref, type_ref}), text, text},             // type_ref
      {4, text, text, any_type, row_of(field), row_of(method_def)},                     // type_def
      {row_of(field)},                                                                  // field_ptr
      {2, text, blob},                                                                  // field
      {row_of(method_def)},                                                             // method_ptr
      {4, 2, 2, text, blob, row_of(param)},                                             // method_def
      {row_of(param)},                                                                  // param_ptr
      {2, 2, text},                                                                     // param
      {row_of(type_def), any_type},                                                     // interface_impl
      {coded(3, {type_def, type_ref, module_ref, method_def, type_spec}), text, blob},  // member_ref
      {2, coded(2, {field, param, property}), blob},                                    // constant
      {attributed, coded(3, {method_def, member_ref}), blob},                           // custom_attribute
      {coded(1, {field, param}), blob},                                                 // field_marshal
      {2, coded(2, {type_def, method_def, assembly}), blob},                            // decl_security
      {2, 4, row_of(type_def)},                                                         // class_layout
      {4, row_of(field)},                                                               // field_layout
      {blob},                                                                           // stand_alone_sig
      {row_of(type_def), row_of(event)},                                                // event_map
      {row_of(event)},                                                                  // event_ptr
      {2, text, any_type},                                                              // event
      {row_of(type_def), row_of(property)},                                             // property_map
      {row_of(property)},                                                               // property_ptr
      {2, text, blob},                                                                  // property
      {2, row_of(method_def), coded(1, {event, property})},                             // method_semantics
      {row_of(type_def), any_method, any_method},                                       // method_impl
      {text},                                                                           // module_ref
      {blob},                                                                           // type_spec
      {2, coded(1, {field, method_def}), text, row_of(module_ref)},                     // impl_map
      {4, row_of(field)},                                                               // field_rva
      {4, 4},                                                                           // enc_log
      {4},                                                                              // enc_map
      {4, 2, 2, 2, 2, 4, blob, text, text},                                             // assembly
      {4},                                                                              // assembly_processor
      {4, 4, 4},                                                                        // assembly_os
      {2, 2, 2, 2, 4, blob, text, text, blob},                                          // assembly_ref
      {4, row_of(assembly_ref)},                                                        // assembly_ref_processor
      {4, 4, 4, row_of(assembly_ref)},                                                  // assembly_ref_os
      {4, text, blob},                                                                  // file
      {4, 4, text, text, implementation},                                               // exported_type
      {4, 4, text, implementation},                                                     // manifest_resource
      {row_of(type_def), row_of(type_def)},                                             // nested_class
  };
}

}  // namespace

uint32_t read_compressed(ByteReader& reader) {
  uint32_t value = reader.u8();
  int more = value < 0x80 ? 0 : value < 0xC0 ? 1 : 3;
  if (more > 0) value &= 0x3F;
  for (; more > 0; --more) value = value << 8 | reader.u8();
  return value;
}

std::string_view metadata_stream(std::string_view metadata, std::string_view name) {
  ByteReader root(metadata);
  if (root.u32() != kSignature) return {};
  root.skip(8);
  root.skip(root.u32());  // The version, as text.
  root.skip(2);
  for (uint16_t left = root.u16(); left > 0 && root.ok(); --left) {
    ByteReader content(metadata, root.u32());
    std::string_view bytes = content.take(root.u32());
    if (root.c_string() == name) return bytes;
    root.align(4);
  }
  return {};
}

TablesHeader::TablesHeader(ByteReader& stream) {
  stream.skip(6);
  uint8_t heaps = stream.u8();
  text_index_size = (heaps & kWideStrings) != 0 ? 4 : 2;
  guid_index_size = (heaps & kWideGuids) != 0 ? 4 : 2;
  blob_index_size = (heaps & kWideBlobs) != 0 ? 4 : 2;
  stream.skip(1);
  uint64_t present = stream.u64();
  stream.skip(8);
  for (size_t i = 0; i < kMostTables; ++i) rows[i] = (present >> i & 1) != 0 ? stream.u32() : 0;
  if ((heaps & kExtraData) != 0) stream.skip(4);
}

std::optional<MetadataTables> MetadataTables::parse(std::string_view metadata) {
  MetadataTables tables;
  tables.stream_ = metadata_stream(metadata, "#~");
  tables.strings_ = metadata_stream(metadata, "#Strings");
  if (!tables.lay_out()) return std::nullopt;
  return tables;
}

bool MetadataTables::lay_out() {
  ByteReader reader(stream_);
  const TablesHeader header(reader);
  for (size_t i = 0; i < tables_.size(); ++i) tables_[i].rows = header.rows[i];

  Layout* table = tables_.data();
  for (const std::vector<int>& sizes : column_sizes(*this, header)) {
    for (size_t i = 0; i < sizes.size(); ++i) table->offsets[i + 1] = table->offsets[i] + sizes[i];
    table->row_size = table->offsets[sizes.size()];
    table->start = reader.position();
    reader.skip(uint64_t{table->rows} * table->row_size);
    ++table;
  }
  return reader.ok();
}

uint32_t MetadataTables::number(Column column, uint32_t row) const {
  const Layout& table = tables_[static_cast<size_t>(column.table)];
  if (row == 0 || row > table.rows) return 0;
  uint8_t offset = table.offsets[column.index];
  ByteReader cell(stream_, table.start + uint64_t{row - 1} * table.row_size + offset);
  return cell.number(table.offsets[column.index + 1] - offset);
}

std::string_view MetadataTables::text(Column column, uint32_t row) const {
  return ByteReader(strings_, number(column, row)).c_string();
}

}  // namespace tracelens::jit::dotnet
