// What a process has told the leak scan about its memory as a whole.
#pragma once

#include <cstdint>
#include <optional>
#include <set>
#include <utility>

#include "collector/track/block_table.h"

namespace tracelens::decode {

struct PythonHeap {
  uint32_t minor_version = 0;
  bool is_free_threaded = false;
  uint64_t type_of_types = 0;  // The address of PyType_Type.
};

struct ScanAdvice {
  std::optional<PythonHeap> python;
  std::multiset<std::pair<uint64_t, uint64_t>> root_regions;  // Start and length.
  std::set<uint64_t> patched_modules;                         // The starts of those whose allocator is hooked.
  bool slack_is_used = false;
  bool break_is_shared = false;
  bool has_discarded_arena = false;
  // A realloc has left an inherited block where it was, so pages that a child never wrote may point to its own block.
  bool has_resized_inherited_block = false;
  // The blocks that may hold pointers of their last owner, by address, with their length. Some have been freed since.
  tsl::robin_map<uint64_t, uint64_t, AddressHash> not_cleared;

  void note_not_cleared(uint64_t address, uint64_t bytes, const track::BlockTable& live) {
    not_cleared[address] = bytes;
    if (not_cleared.size() < sweep_at_) return;
    for (auto entry = not_cleared.begin(); entry != not_cleared.end();) {
      entry = live.find(entry->first) ? std::next(entry) : not_cleared.erase(entry);
    }
    sweep_at_ = 2 * not_cleared.size() + kFirstSweep;
  }

 private:
  static constexpr size_t kFirstSweep = 4096;
  size_t sweep_at_ = kFirstSweep;
};

}  // namespace tracelens::decode
