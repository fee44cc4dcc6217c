// The types and the static variables in one module's DWARF.
#pragma once

#include <map>

#include "collector/symbols/native/data_type.h"
#include "collector/symbols/native/debug_info.h"

namespace tracelens::symbols {

class DwarfTypes {
 public:
  // Walks all the units once. `info` outlives this.
  explicit DwarfTypes(DebugInfo& info);

  // These give null if the type is unknown.
  DataType* of_entry(Dwarf_Die variable);
  DataType* of_variable(uint64_t address, bool is_thread_local);
  DataType* named(const std::string& name);

 private:
  class Type;
  struct Search;

  void index(Dwarf_Die parent, const std::string& scope, int depth);
  void index_variable(Dwarf_Die variable);
  std::optional<Dwarf_Die> definition_of(std::optional<Dwarf_Die> type);
  DataType* intern(std::optional<Dwarf_Die> type, bool is_chunk_pointer = false);
  bool is_link_of_list(Dwarf_Die record, Dwarf_Die member);
  const std::string& name_of(std::optional<Dwarf_Die> type, int depth = 0);
  bool find_member(std::optional<Dwarf_Die> type, uint64_t offset, Search& search);
  bool find_in_record(Dwarf_Die record, uint64_t offset, Search& search);

  DebugInfo& info_;
  std::map<std::pair<uint64_t, bool>, Dwarf_Die> variables_;
  std::unordered_map<std::string, std::optional<Dwarf_Die>> records_;  // None for a name that several types have.
  std::unordered_map<const void*, std::unique_ptr<DataType>> types_;   // By the address of the entry, as are
  std::unordered_map<const void*, std::unique_ptr<DataType>> chunk_pointers_;  // these,
  std::unordered_map<const void*, std::string> names_;                         // and these.
};

}  // namespace tracelens::symbols
