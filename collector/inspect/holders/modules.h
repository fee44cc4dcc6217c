// The modules of a graph's process, each read when it is first asked about.
#pragma once

#include "collector/inspect/heap_graph.h"
#include "collector/symbols/native/frame_rules.h"
#include "collector/symbols/native/module_data.h"

namespace tracelens::inspect {

class Modules {
 public:
  struct Module {
    HeapGraph::Module loaded;
    std::unique_ptr<symbols::ModuleData> data;   // Null if the file cannot be read, and then so is
    std::unique_ptr<symbols::FrameRules> rules;  // this.
  };

  explicit Modules(std::vector<HeapGraph::Module> loaded) {
    for (HeapGraph::Module& each : loaded) modules_.push_back({std::move(each)});
    std::ranges::sort(modules_, {}, start_of);
  }

  // Null outside any.
  Module* at(uint64_t address) {
    const auto after = std::ranges::upper_bound(modules_, address, {}, start_of);
    return after != modules_.begin() && after[-1].loaded.span.contains(address) ? &opened(after[-1]) : nullptr;
  }
  Module* executable() {
    const auto found = std::ranges::find_if(modules_, [](auto& each) { return each.loaded.is_executable; });
    return found != modules_.end() ? &opened(*found) : nullptr;
  }

 private:
  static uint64_t start_of(const Module& module) { return module.loaded.span.start; }

  static Module& opened(Module& module) {
    if (std::optional<symbols::ElfFile> elf = symbols::ElfFile::open_module(std::exchange(module.loaded.file, {}))) {
      module.data = std::make_unique<symbols::ModuleData>(std::move(*elf), module.loaded.path,
                                                          module.loaded.is_executable, module.loaded.search);
      module.rules = std::make_unique<symbols::FrameRules>(module.data->elf());
    }
    return module;
  }

  std::vector<Module> modules_;
};

}  // namespace tracelens::inspect
