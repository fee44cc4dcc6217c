// The live objects of a .NET process's GC heap, alone or beside those of an earlier snapshot.
#pragma once

#include "viewer/query/holders.h"

namespace tracelens::viewer {

struct GcTypeChange {
  std::string_view name;
  Retained before;  // `blocks` counts objects.
  Retained now;

  uint64_t change() const { return std::max(before.bytes, now.bytes) - std::min(before.bytes, now.bytes); }
};

// Those that changed. Only for processes whose GC heap is known.
std::vector<GcTypeChange> gc_type_changes(const Process& old_process, const Process& new_process);

}  // namespace tracelens::viewer
