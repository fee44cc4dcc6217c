// What the leak scan must know of Python's objects.
//
// Python's garbage collector links every container into a list, which would make each one look reachable. Those links
// lead to a header before the object, and do not count. Of the objects that are then out of reach, a cycle that the
// garbage collector has yet to free is no leak: each of its references is accounted for by another of its members.
#pragma once

#include <tsl/robin_map.h>

#include "base/address_hash.h"
#include "collector/decode/scan_advice.h"
#include "collector/inspect/layout.h"
#include "collector/inspect/reachability.h"

namespace tracelens::inspect {

class PythonScan {
 public:
  // Does nothing in a process without Python. `written` is the memory that is worth reading.
  PythonScan(Memory& memory, const Layout& layout, const SpanSet& written,
             const std::optional<decode::PythonHeap>& python);

  // For Reachability::Options.
  const std::vector<uint8_t>& header_bytes() const { return header_bytes_; }
  // An executable at a fixed address, as Debian's python3 is, has its heap where any number of 32 bits may point, and
  // so may the last letters of a string. A reference leads to an object's start, so those that lead deep into one that
  // is no container do not count.
  std::function<bool(uint32_t block, uint64_t offset)> test_for_numbers() const;

  // After all other roots: reaches garbage, and the objects that Python has made immortal.
  void reach_what_is_not_lost(Reachability& graph);

 private:
  using Words = std::span<const uint64_t>;
  enum class Type : uint8_t { none, plain, container };

  struct Object {
    uint64_t offset;  // In its block.
    uint64_t references;
    bool is_tracked;
    bool is_immortal;
  };

  // Visits the first words of each block that `wanted` picks.
  template <class Wanted, class Visit>
  void for_each_head(Wanted wanted, Visit visit);
  template <class Wanted>
  SpanSet spans_of(Wanted wanted) const;

  void find_headers();
  uint64_t load(uint64_t address);  // 0 outside the program's data.
  Type type_at(uint64_t address);
  std::optional<Object> object_with_links(Words head, bool only_tracked);
  std::optional<Object> object_without_links(Words head);

  Memory& memory_;
  const Layout& layout_;
  const SpanSet written_;
  const std::optional<decode::PythonHeap> python_;
  std::vector<uint8_t> header_bytes_;
  std::vector<bool> is_plain_object_;  // Of the blocks below 4 GiB, which come first.
  tsl::robin_map<uint64_t, Type, AddressHash> types_;
};

}  // namespace tracelens::inspect
