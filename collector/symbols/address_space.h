// Turns one process's return addresses into locations.
#pragma once

#include <set>

#include "collector/symbols/locations.h"
#include "collector/symbols/python_frames.h"

namespace tracelens::symbols {

class AddressSpace {
 public:
  struct Module {
    uint64_t number = 0;  // The process's own, which is never reused.
    uint64_t bias = 0;
    uint64_t start = 0;
    uint64_t end = 0;
    std::optional<ModuleId> id;  // None for the tracer, whose frames are left out.
  };

  AddressSpace(Locations& locations, std::shared_ptr<jit::RuntimeWatcher> runtime)
      : locations_(locations), runtime_(std::move(runtime)) {}

  // Loads are heard of early, and unloads in order. So where two modules overlap, the older one is the one in place.
  void load(const Module& module) { modules_.push_back(module); }
  void unload(uint64_t number);
  const std::vector<Module>& modules() const { return modules_; }

  // `none` for a frame of the tracer.
  LocationId locate(uint64_t return_address) {
    const auto known = known_.find(return_address);
    return known != known_.end() ? known->second : known_[return_address] = locate_anew(return_address);
  }

  void add_stack_start(uint64_t return_address);
  // Whether a stack whose outermost frame is this one has lost its callers, and nothing says so yet.
  bool lacks_callers(uint64_t return_address) const;
  PythonFrames& python() { return python_; }

  const std::shared_ptr<jit::RuntimeWatcher>& runtime() const { return runtime_; }
  bool has_generated_code() const { return has_generated_code_; }

 private:
  LocationId locate_anew(uint64_t return_address);

  Locations& locations_;
  std::shared_ptr<jit::RuntimeWatcher> runtime_;
  std::vector<Module> modules_;
  tsl::robin_map<uint64_t, LocationId, AddressHash> known_;
  std::set<uint64_t> stack_starts_;
  PythonFrames python_{locations_};
  bool has_generated_code_ = false;
};

}  // namespace tracelens::symbols
