#include "collector/inspect/holders/describe.h"

#include "collector/inspect/holders/gc_holders.h"
#include "collector/inspect/holders/holder_tree.h"
#include "collector/inspect/holders/roots.h"

namespace tracelens::inspect {
namespace {

// make_shared puts the object after its counts, and the counts' class has the object's in its name.
DynamicType dynamic_type(const symbols::Variable& found, symbols::ModuleData& data) {
  constexpr std::string_view kInPlace = "std::_Sp_counted_ptr_inplace<";
  constexpr uint64_t kCountsBytes = 16;
  const std::string& name = found.name;
  if (name.starts_with(kInPlace) && name.ends_with('>')) {
    const std::string object = name.substr(kInPlace.size(), name.size() - kInPlace.size() - 1);
    return {object, data.class_named(object), kCountsBytes};
  }
  return {name, found.type, 0, name.starts_with("std::_Sp_counted_") || name.starts_with("std::__shared_ptr_pointer<")};
}

std::vector<DynamicType> name_vtables(const HeapGraph& graph, Modules& modules) {
  std::vector<DynamicType> types;
  for (const uint64_t address : graph.vtables) {
    Modules::Module* module = modules.at(address);
    const bool is_readable = module != nullptr && module->data;
    const auto found = is_readable ? module->data->class_with_vtable(address - module->loaded.bias) : std::nullopt;
    types.push_back(found ? dynamic_type(*found, *module->data) : DynamicType{});
  }
  return types;
}

}  // namespace

void describe_holders(const Findings& findings, profile::Profile& profile) {
  profile::Process& process = profile.processes.front();
  // A process with no blocks needs no scan, and so has no graph.
  process.holders_unknown = findings.graph ? findings.graph->failure : findings.leaks ? "" : findings.leaks_unknown;
  if (!findings.graph || !process.holders_unknown->empty()) {
    if (findings.gc_graph) describe_gc_holders(*findings.gc_graph, std::nullopt, profile);
    return;
  }
  HeapGraph& graph = *findings.graph;
  try {
    Modules modules(std::move(graph.modules));
    Links links;
    const Origins origins(graph, profile, name_vtables(graph, modules));
    if (findings.gc_graph) describe_gc_holders(*findings.gc_graph, NativeHeap{graph, origins, modules}, profile);
    const std::vector<profile::Holder> under_objects = std::move(process.holders);
    process.holders = build_holder_tree(graph, group_roots(graph, modules, links), links, origins);
    const auto first = static_cast<uint32_t>(process.holders.size());
    for (profile::Holder row : under_objects) {
      if (row.parent) *row.parent += first;
      process.holders.push_back(std::move(row));
    }
  } catch (const std::bad_alloc&) {
    process.holders_unknown = "the collector had too little memory";
  }
}

}  // namespace tracelens::inspect
