// Which modules of a process take memory in bulk, as an allocator does. It is the evidence for a hidden heap.
#pragma once

#include <cstdint>
#include <string>
#include <vector>

#include "collector/symbols/locations.h"

namespace tracelens::track {

struct MemorySource {
  symbols::ModuleId id{};
  std::string path;
  bool is_executable = false;
  uint64_t bias = 0;
  uint64_t start = 0;
  uint64_t end = 0;

  uint64_t largest_mapping = 0;  // Of private anonymous memory.
  uint64_t round_mappings = 0;   // The bitwise or of those sizes that are powers of two.
  bool moves_break = false;
  bool takes_aligned_blocks = false;

  // From the study of its file.
  bool has_own_malloc = false;
  bool allocator_owns_break = false;  // Only its allocator, which is hooked, moves the break without passing a hook.
  std::string why_not_patched;        // As a clause, if it has an allocator that could not be hooked.
  std::vector<std::pair<uint64_t, uint64_t>> arrays;  // Start and end of those that its own malloc could hand out.
};

class MemorySources {
 public:
  void add(MemorySource module) { modules_.push_back(std::move(module)); }
  const std::vector<MemorySource>& modules() const { return modules_; }

  // The latest module that was loaded at this address, or null.
  MemorySource* at(uint64_t address) {
    for (auto module = modules_.rbegin(); module != modules_.rend(); ++module) {
      if (address >= module->start && address < module->end) return &*module;
    }
    return nullptr;
  }

 private:
  std::vector<MemorySource> modules_;
};

}  // namespace tracelens::track
