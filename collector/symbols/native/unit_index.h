#pragma once

#include <elfutils/libdw.h>

#include <cstdint>
#include <vector>

#include "collector/symbols/native/range_map.h"

namespace tracelens::symbols {

// Calls `visit(begin, end)` for each stretch of code of `die`. The linker leaves those of discarded functions at or
// near address 0, where they would cover real code, so all that start before `first_code` are dropped.
template <class Visit>
void for_each_code_range(Dwarf_Die& die, uint64_t first_code, Visit visit) {
  Dwarf_Addr base = 0;
  Dwarf_Addr begin = 0;
  Dwarf_Addr end = 0;
  for (ptrdiff_t next = 0; (next = dwarf_ranges(&die, next, &base, &begin, &end)) > 0;) {
    if (begin >= first_code) visit(begin, end);
  }
}

// What one walk over a DWARF unit learns, so that no question needs another.
class UnitIndex {
 public:
  UnitIndex(Dwarf_Die unit, uint64_t first_code);

  // The function at `address`, then the calls inlined into it there. Empty if it has none.
  std::vector<Dwarf_Die> calls_at(uint64_t address) const;

  // The lines of a discarded function stay in the unit's table, from address 0 on, mixed with those of real code.
  bool has_true_line_at(uint64_t address) const { return address > discarded_end_; }

  // The namespace, type or function that directly holds `die`, or null.
  const Dwarf_Die* container_of(Dwarf_Die die) const { return containers_.find(dwarf_dieoffset(&die)); }

 private:
  static constexpr uint32_t kNoCall = UINT32_MAX;

  struct Call {
    Dwarf_Die die;
    uint32_t caller;
  };

  void walk(Dwarf_Die& parent, uint64_t parent_end, uint32_t caller, int depth);

  uint64_t first_code_;
  uint64_t discarded_end_ = 0;
  bool has_namespaces_;
  std::vector<Call> calls_;  // A caller comes before what is inlined into it.
  RangeMap<uint32_t> calls_by_address_;
  RangeMap<Dwarf_Die> containers_;  // By the offsets of what they hold.
};

}  // namespace tracelens::symbols
