// With -gsplit-dwarf, a module keeps only a skeleton of each unit, with its lines. The functions and types are in a
// .dwo file, in the object file, or in a .dwp package of all the units.
#pragma once

#include <unordered_map>

#include "collector/symbols/native/code_ranges.h"
#include "collector/symbols/native/debug_files.h"
#include "collector/symbols/native/debug_image.h"

namespace tracelens::symbols {

// Reads each unit when it is first asked for.
class SplitUnits {
 public:
  // `path` is that of the file with the skeletons. The other three outlive this.
  SplitUnits(const DebugImage& skeletons, std::string path, DebugFinder& finder, SectionLoader& loader)
      : skeletons_(skeletons), path_(std::move(path)), finder_(finder), loader_(loader) {}

  // The unit itself if it is no skeleton, or if its split unit is missing, which the finder is then told.
  Dwarf_Die unit_with_functions(Dwarf_Die unit);
  // Null for an entry that is not in a split unit.
  const SplitRanges* ranges_of(Dwarf_Die entry) const;

 private:
  struct Unit {
    DebugImage image;
    Dwarf_Die entry;
    SplitRanges ranges;
  };
  struct Package {
    Sections sections;
    SectionData index;
    std::unordered_map<uint64_t, uint32_t> rows;  // Of the index, by the unit's id.
  };

  Sections load_sections(const ElfFile& elf);
  void open_packages();
  const Unit* find(Dwarf_Die skeleton, const std::string& name);
  const Unit* adopt(Sections sections, Dwarf_Die skeleton);

  const DebugImage& skeletons_;
  std::string path_;
  DebugFinder& finder_;
  SectionLoader& loader_;
  std::optional<std::vector<Package>> packages_;
  std::unordered_map<const Dwarf*, Unit> units_;
  std::unordered_map<const Dwarf_CU*, const Unit*> by_skeleton_;
};

}  // namespace tracelens::symbols
