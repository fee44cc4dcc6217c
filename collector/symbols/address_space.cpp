#include "collector/symbols/address_space.h"

#include <algorithm>

#include "interpose/protocol/python.h"

namespace tracelens::symbols {

void AddressSpace::unload(uint64_t number) {
  const auto module = std::ranges::find(modules_, number, &Module::number);
  if (module == modules_.end()) return;
  for (auto known = known_.begin(); known != known_.end();) {
    known = known->first > module->start && known->first <= module->end ? known_.erase(known) : std::next(known);
  }
  modules_.erase(module);
}

void AddressSpace::add_stack_start(uint64_t return_address) {
  constexpr size_t kMostStarts = size_t{1} << 20;
  if (stack_starts_.size() < kMostStarts) stack_starts_.insert(return_address);
}

bool AddressSpace::lacks_callers([[maybe_unused]] uint64_t return_address) const {
#if defined(__APPLE__)
  return false;  // No table marks the start of a stack there, and all code keeps the frame pointer that leads to it.
#else
  // Words with the top bit stand for an interpreter's frames.
  const bool is_native = return_address != protocol::kCutMarker && return_address >> 63 == 0;
  return is_native && !stack_starts_.contains(return_address);
#endif
}

LocationId AddressSpace::locate_anew(uint64_t return_address) {
  if (return_address == protocol::kCutMarker) return LocationId::cut;
  if (protocol::is_python_frame(return_address)) return python_.locate(return_address);
  // The call itself: the address after it may belong to the next line, or the next function.
  const uint64_t call = return_address - 1;
  for (const Module& module : modules_) {
    if (call < module.start || call >= module.end) continue;
    return module.id ? locations_.in_module(*module.id, call - module.bias) : LocationId::none;
  }
  has_generated_code_ = true;
  if (runtime_) runtime_->code_seen(call);
  return locations_.generated(runtime_, call);
}

}  // namespace tracelens::symbols
