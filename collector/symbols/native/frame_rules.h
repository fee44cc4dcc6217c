// A module's unwind tables, as far as ordinary functions need them.
#pragma once

#include <elfutils/libdw.h>

#include <map>

#include "collector/symbols/native/elf_file.h"

namespace tracelens::symbols {

// Registers are in DWARF's numbering.
struct FrameRule {
  unsigned top_register = 0;  // The canonical frame address is this register's value plus `top_offset`.
  int64_t top_offset = 0;
  unsigned return_register = 0;
  std::map<unsigned, int64_t> saved;  // Where the caller's registers lie, from that address.
};

class FrameRules {
 public:
  // `elf` outlives this.
  explicit FrameRules(const ElfFile& elf);
  FrameRules(const FrameRules&) = delete;
  FrameRules& operator=(const FrameRules&) = delete;
  ~FrameRules();

  // For the first `registers` registers. None where the tables are silent or need an expression.
  std::optional<FrameRule> at(uint64_t address, unsigned registers) const;

 private:
  Elf* elf_ = nullptr;
  Dwarf_CFI* tables_ = nullptr;
};

}  // namespace tracelens::symbols
