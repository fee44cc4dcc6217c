#include "viewer/query/gc_heap.h"

namespace tracelens::viewer {

std::vector<GcTypeChange> gc_type_changes(const Process& old_process, const Process& new_process) {
  std::map<std::string_view, GcTypeChange> by_name;
  for (const auto& [process, side] :
       {std::pair(&old_process, &GcTypeChange::before), {&new_process, &GcTypeChange::now}}) {
    for (const profile::GcType& type : process->gc_types) {
      Retained& sum = by_name.try_emplace(type.name, GcTypeChange{type.name}).first->second.*side;
      sum.bytes += type.bytes;
      sum.blocks += type.objects;
    }
  }
  std::vector<GcTypeChange> changes;
  for (const auto& [name, type] : by_name) {
    if (type.change() != 0 || type.before.blocks != type.now.blocks) changes.push_back(type);
  }
  return changes;
}

}  // namespace tracelens::viewer
