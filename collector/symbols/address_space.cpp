#include "collector/symbols/address_space.h"

#include <algorithm>

#include "interpose/protocol/records.h"

namespace tracelens::symbols {

void AddressSpace::unload(uint64_t number) {
  const auto module = std::ranges::find(modules_, number, &Module::number);
  if (module == modules_.end()) return;
  for (auto known = known_.begin(); known != known_.end();) {
    known = known->first > module->start && known->first <= module->end ? known_.erase(known) : std::next(known);
  }
  modules_.erase(module);
}

LocationId AddressSpace::locate_anew(uint64_t return_address) {
  if (return_address == protocol::kCutMarker) return LocationId::cut;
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
