#pragma once

#include <elfutils/libdw.h>

#include "collector/symbols/native/section_loader.h"

namespace tracelens::symbols {

// Hands sections to libdw, as an ELF file that exists only in memory. Given the real file, libdw would inflate every
// section, location lists included, with the slower zlib. Nor does it read Mach-O, or in every release zstd and
// packages of split units.
class DebugImage {
 public:
  // Throws UnreadableDebugInfo.
  explicit DebugImage(Sections sections);

  Dwarf* dwarf() const { return dwarf_.get(); }
  // Empty if there is none.
  SectionData section(std::string_view name) const;

 private:
  Sections sections_;
  std::vector<char> headers_;
  std::unique_ptr<Elf, int (*)(Elf*)> elf_{nullptr, elf_end};
  std::unique_ptr<Dwarf, int (*)(Dwarf*)> dwarf_{nullptr, dwarf_end};
};

}  // namespace tracelens::symbols
