// Answers the library's questions about linked-in allocators and Python. See interpose/protocol/patch.h.
#pragma once

#include <map>
#include <set>

#include "collector/patch/study.h"

namespace tracelens::patch {

// One for the whole process tree, so that each file is studied once.
class Patcher {
 public:
  explicit Patcher(bool is_enabled) : is_enabled_(is_enabled) {}

  // Notes in `module` why it is not patched, if that is the outcome.
  std::vector<uint64_t> answer(const platform::ProcessView& view, track::MemorySource& module, protocol::PatchStep step,
                               uint64_t argument);

  // Of a Python interpreter. With --no-patch, none counts.
  bool is_first_failure(symbols::ModuleId module) { return is_enabled_ && failed_.insert(module).second; }
  bool is_patched_in_part(symbols::ModuleId module) const {
    return pythons_.contains(module) && pythons_.at(module).misses_some;
  }

 private:
  bool is_enabled_;
  std::map<symbols::ModuleId, Study> studies_;
  std::map<symbols::ModuleId, ReusePlan> pythons_;
  std::set<symbols::ModuleId> failed_;
};

}  // namespace tracelens::patch
