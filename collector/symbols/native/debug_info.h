#pragma once

#include <memory>
#include <optional>
#include <string>
#include <unordered_map>
#include <vector>

#include "collector/symbols/native/debug_image.h"
#include "collector/symbols/native/symbol.h"
#include "collector/symbols/native/unit_index.h"

namespace tracelens::symbols {

// Functions, lines and inlined calls from DWARF.
class DebugInfo {
 public:
  // Null if the file has no usable DWARF.
  static std::unique_ptr<DebugInfo> load(const ElfFile& elf, const std::string& path);

  // Outermost first, with `function`, `file` and `line` set where known. Empty if no unit has the address.
  std::vector<Symbol> frames(uint64_t address);

  // For questions about data. Null once the file has been written to.
  Dwarf* dwarf() const { return image_->intact() && (!shared_ || shared_->intact()) ? image_->dwarf() : nullptr; }
  // The function at `address`, then the calls inlined into it there.
  std::vector<Dwarf_Die> calls_at(uint64_t address);
  // With the namespaces and types that it lies in.
  std::string qualified_name(Dwarf_Die declaration, int depth = 0);

 private:
  std::optional<Dwarf_Die> unit_at(uint64_t address);
  const UnitIndex& index_of(Dwarf_Die die);
  const std::string& function_name(Dwarf_Die die);

  std::unique_ptr<DebugImage> shared_;  // Outlives image_, which refers to it.
  std::unique_ptr<DebugImage> image_;
  uint64_t first_code_ = 0;
  RangeMap<Dwarf_Off> listed_units_;
  std::optional<RangeMap<Dwarf_Off>> all_units_;
  std::unordered_map<const Dwarf_CU*, UnitIndex> indexes_;
  std::unordered_map<const void*, std::string> names_;  // By the address of the declaration's entry.
};

}  // namespace tracelens::symbols
