#pragma once

#include <deque>
#include <string>

#include "collector/symbols/native/elf_file.h"
#include "collector/symbols/native/range_map.h"

namespace tracelens::symbols {

// The functions in ELF symbol tables, by address.
class SymbolTable {
 public:
  // Adds the file's .symtab, or else its .dynsym.
  void add(const ElfFile& elf);
  void seal() { functions_.seal(); }

  // The most public name of the function whose extent holds `address`, still mangled. Null if there is none.
  const char* find(uint64_t address) const;

 private:
  struct Function {
    const char* name;
    uint64_t start;
    bool local;
    bool obsolete;  // Kept only for programs linked against an old version, like cfree.
  };

  std::deque<std::string> names_;
  RangeMap<Function> functions_;
};

}  // namespace tracelens::symbols
