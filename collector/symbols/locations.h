// The distinct instructions that stacks have shown, for the whole process tree: a library is read once, however many
// processes load it and wherever they put it.
#pragma once

#include <tsl/robin_map.h>

#include <map>
#include <memory>
#include <set>
#include <vector>

#include "base/address_hash.h"
#include "collector/symbols/jit/runtime_watcher.h"
#include "collector/symbols/location_id.h"
#include "collector/symbols/native/module_symbols.h"
#include "collector/symbols/python/function.h"

namespace tracelens::symbols {

enum class ModuleId : uint32_t {};

struct Location {
  uint64_t address = 0;
  ModuleId module{};
  std::shared_ptr<jit::RuntimeWatcher> runtime;    // If set, the address is in its process and in no module.
  std::shared_ptr<const python::Function> python;  // If set, the address is a line of it.
};

// What the Symbolizer has not seen yet, in order of id.
struct NewLocations {
  std::vector<symbols::ModuleFile> modules;
  std::vector<Location> locations;
};

class Locations {
 public:
  std::optional<ModuleId> find_module(const std::string& identity) const;
  ModuleId add_module(const std::string& identity, symbols::ModuleFile file);

  LocationId in_module(ModuleId module, uint64_t address);
  LocationId generated(std::shared_ptr<jit::RuntimeWatcher> runtime, uint64_t address);

  // Functions that read the same are one. They never change, so other threads may read them.
  const python::Function* intern(python::Function function) { return &*functions_->insert(std::move(function)).first; }
  LocationId in_python(const python::Function* function, uint32_t line);

  bool has_news() const { return !news_.locations.empty() || !news_.modules.empty(); }
  NewLocations take_news() { return std::exchange(news_, {}); }

 private:
  LocationId add(Location location);

  std::map<std::string, ModuleId> module_ids_;
  std::vector<tsl::robin_map<uint64_t, LocationId, AddressHash>> by_module_;
  std::shared_ptr<std::set<python::Function>> functions_ = std::make_shared<std::set<python::Function>>();
  std::map<std::pair<const python::Function*, uint32_t>, LocationId> python_lines_;
  uint32_t next_id_ = profile::index(LocationId::first_real);
  NewLocations news_;
};

}  // namespace tracelens::symbols
