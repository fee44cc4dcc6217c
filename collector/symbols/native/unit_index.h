#pragma once

#include <elfutils/libdw.h>

#include <cstdint>
#include <vector>

#include "collector/symbols/native/code_ranges.h"
#include "collector/symbols/native/range_map.h"

namespace tracelens::symbols {

// What one walk over a DWARF unit learns, so that no question needs another.
class UnitIndex {
 public:
  // See for_each_code_range().
  UnitIndex(Dwarf_Die unit, const SplitRanges* split, uint64_t first_code);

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

  const SplitRanges* split_;
  uint64_t first_code_;
  uint64_t discarded_end_ = 0;
  bool has_namespaces_;
  std::vector<Call> calls_;  // A caller comes before what is inlined into it.
  RangeMap<uint32_t> calls_by_address_;
  RangeMap<Dwarf_Die> containers_;  // By the offsets of what they hold.
};

}  // namespace tracelens::symbols
