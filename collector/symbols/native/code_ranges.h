// The stretches of code that a DWARF entry covers.
#pragma once

#include <dwarf.h>
#include <elfutils/libdw.h>

#include <vector>

#include "collector/symbols/native/section_loader.h"

namespace tracelens::symbols {

// What a split unit takes from its skeleton. libdw links the two only if it has opened the .dwo file itself.
struct SplitRanges {
  uint64_t base_address = 0;
  SectionData addresses;    // The unit's part of .debug_addr.
  SectionData lists;        // .debug_rnglists, or before DWARF 5 .debug_ranges.
  uint64_t lists_base = 0;  // Where the unit's offsets count from.

  // Of an entry that has DW_AT_ranges.
  std::vector<std::pair<uint64_t, uint64_t>> list(Dwarf_Attribute& ranges) const;
};

// Calls `visit(begin, end)` for each stretch of code of `die`. The linker leaves those of discarded functions at or
// near address 0, where they would cover real code, so all that start before `first_code` are dropped.
// `split` is null unless the entry is in a split unit.
template <class Visit>
void for_each_code_range(Dwarf_Die& die, const SplitRanges* split, uint64_t first_code, Visit visit) {
  if (Dwarf_Attribute ranges; split != nullptr && dwarf_attr(&die, DW_AT_ranges, &ranges) != nullptr) {
    for (const auto& [begin, end] : split->list(ranges)) {
      if (begin >= first_code) visit(begin, end);
    }
    return;
  }
  Dwarf_Addr base = 0;
  Dwarf_Addr begin = 0;
  Dwarf_Addr end = 0;
  for (ptrdiff_t next = 0; (next = dwarf_ranges(&die, next, &base, &begin, &end)) > 0;) {
    if (begin >= first_code) visit(begin, end);
  }
}

}  // namespace tracelens::symbols
