#pragma once

#include <elfutils/libdw.h>

#include <string>

#include "collector/symbols/native/symbol.h"

namespace tracelens::symbols {

// The lines and source files of one DWARF unit.
class LineTable {
 public:
  explicit LineTable(Dwarf_Die unit);

  bool is_damaged() const { return is_damaged_; }
  // These set `file` and `line`, if the table has them.
  void locate(uint64_t address, Symbol& frame) const;
  void locate_call(Dwarf_Die inlined, Symbol& caller) const;

 private:
  std::string full_path(const char* name) const;

  std::string_view folder_;
  Dwarf_Lines* lines_ = nullptr;
  size_t line_count_ = 0;
  Dwarf_Files* files_ = nullptr;
  bool is_damaged_ = false;
};

}  // namespace tracelens::symbols
