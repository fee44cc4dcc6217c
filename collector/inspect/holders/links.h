// What a pointer's type says of the block that it leads to.
#pragma once

#include <tsl/robin_map.h>

#include "collector/inspect/holders/splitter.h"
#include "collector/symbols/native/data_type.h"

namespace tracelens::inspect {

class Links {
 public:
  struct Link {
    const symbols::Member* member = nullptr;  // Where the pointer lies. Null if unknown.
    uint32_t offset = 0;                      // How far into the block it points.
  };

  Entry entry(uint32_t block, uint32_t offset, const symbols::Member* member) {
    const uint32_t is_interior = offset != 0 ? 1 : 0;
    if (member == nullptr) return {block, 0, is_interior};
    // The offset takes 12 bits, which an address has to spare.
    const auto [known, is_new] = numbers_.try_emplace(reinterpret_cast<uintptr_t>(member) << 12 | offset, all_.size());
    if (is_new) all_.push_back({member, offset});
    return {block, known->second, is_interior};
  }
  Link operator[](Entry entry) const { return all_[entry.link]; }

 private:
  std::vector<Link> all_{Link{}};
  tsl::robin_map<uint64_t, uint32_t, AddressHash> numbers_;
};

}  // namespace tracelens::inspect
