#include "collector/symbols/locations.h"

namespace tracelens::symbols {

std::optional<ModuleId> Locations::find_module(const std::string& identity) const {
  const auto found = module_ids_.find(identity);
  return found != module_ids_.end() ? std::optional(found->second) : std::nullopt;
}

ModuleId Locations::add_module(const std::string& identity, symbols::ModuleFile file) {
  const ModuleId id{static_cast<uint32_t>(by_module_.size())};
  by_module_.emplace_back();
  news_.modules.push_back(std::move(file));
  return module_ids_[identity] = id;
}

LocationId Locations::in_module(ModuleId module, uint64_t address) {
  LocationId& id = by_module_[profile::index(module)][address];
  if (id == LocationId::none) id = add({address, module, nullptr});
  return id;
}

LocationId Locations::generated(std::shared_ptr<jit::RuntimeWatcher> runtime, uint64_t address) {
  return add({address, {}, std::move(runtime)});
}

LocationId Locations::in_python(const python::Function* function, uint32_t line) {
  LocationId& id = python_lines_[{function, line}];
  if (id == LocationId::none) id = add({.address = line, .python = {functions_, function}});
  return id;
}

LocationId Locations::add(Location location) {
  news_.locations.push_back(std::move(location));
  return LocationId{next_id_++};
}

}  // namespace tracelens::symbols
