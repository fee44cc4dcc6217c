#pragma once

#include <string>
#include <vector>

#include "collector/symbols/native/elf_file.h"

namespace tracelens::which {

struct DynamicSymbol {
  std::string version;   // Empty if it has none.
  bool defined = false;  // Or else imported.
  bool old = false;      // Only for programs that ask for this very version.
  bool indirect = false;
};

// The entries of that name in a module's table of dynamic symbols: one for each version.
std::vector<DynamicSymbol> dynamic_symbols(const symbols::ElfFile& elf, const std::string& name);

}  // namespace tracelens::which
