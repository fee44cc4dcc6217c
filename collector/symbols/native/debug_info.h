#pragma once

#include <memory>
#include <optional>
#include <string>
#include <unordered_map>
#include <vector>

#include "collector/symbols/native/line_table.h"
#include "collector/symbols/native/mach_o.h"
#include "collector/symbols/native/split_units.h"
#include "collector/symbols/native/symbol.h"
#include "collector/symbols/native/unit_index.h"

namespace tracelens::symbols {

// Functions, lines and inlined calls from DWARF.
class DebugInfo {
 public:
  // Null if the file at `path` has no DWARF, or none that can be read. `finder` is told of that, and of any trouble
  // that is met later. It outlives the result.
  static std::unique_ptr<DebugInfo> load(const ElfFile& elf, const std::string& path, DebugFinder& finder);
  static std::unique_ptr<DebugInfo> load(const InputFile& file, const MachOImage& image, const std::string& path,
                                         DebugFinder& finder);

  // Outermost first, with `function`, `file` and `line` set where known. Empty if no unit has the address.
  std::vector<Symbol> frames(uint64_t address);

  bool has_split_units() const;

  // For questions about data. Null once the file has been written to.
  Dwarf* dwarf() const { return loader_.intact() ? image_->dwarf() : nullptr; }
  Dwarf_Die unit_with_functions(Dwarf_Die unit) { return split_->unit_with_functions(unit); }
  // The function at `address`, then the calls inlined into it there.
  std::vector<Dwarf_Die> calls_at(uint64_t address);
  bool covers(Dwarf_Die scope, uint64_t address) const;
  // With the namespaces and types that it lies in.
  std::string qualified_name(Dwarf_Die declaration, int depth = 0);

 private:
  using LoadSection = std::function<SectionData(SectionLoader& loader, std::string_view name)>;

  DebugInfo(std::string path, DebugFinder& finder, uint64_t first_code)
      : path_(std::move(path)), finder_(finder), first_code_(first_code) {}
  // False if it is unreadable.
  bool read(std::optional<DebugImage>& image, const std::string& path, const LoadSection& load_section);
  bool read_units(const LoadSection& load_section);
  void note_damage();
  std::optional<Dwarf_Die> unit_at(uint64_t address);
  const UnitIndex& index_of(Dwarf_Die die);
  const std::string& function_name(Dwarf_Die die);

  std::string path_;
  DebugFinder& finder_;
  uint64_t first_code_;
  SectionLoader loader_;
  std::optional<DebugImage> shared_;  // Outlives image_, which refers to it.
  std::optional<DebugImage> image_;
  std::optional<SplitUnits> split_;
  RangeMap<Dwarf_Off> listed_units_;
  std::optional<RangeMap<Dwarf_Off>> all_units_;
  std::unordered_map<const Dwarf_CU*, UnitIndex> indexes_;
  std::unordered_map<const Dwarf_CU*, LineTable> line_tables_;
  std::unordered_map<const void*, std::string> names_;  // By the address of the declaration's entry.
};

}  // namespace tracelens::symbols
