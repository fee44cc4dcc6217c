// The application's own fields and lines that answer for growth in a .NET process, on either heap.
#pragma once

#include "viewer/diff/diff.h"
#include "viewer/query/holders.h"

namespace tracelens::viewer {

struct Suspect {
  std::string name;  // "Shop.Cache.Orders", or a line's method.
  bool is_field = false;
  std::string type;  // Of a field.
  std::string file;  // Of a line.
  uint32_t line = 0;
  uint64_t object_bytes = 0;
  uint64_t native_bytes = 0;
  uint64_t stack_bytes = 0;  // Resident, of the threads that a line starts.

  uint64_t bytes() const { return object_bytes + native_bytes + stack_bytes; }
};

// Largest first, without those that have under 1% of the first. Memory can count under a field, and also under the line
// that allocated it. `objects` are the changes of the GC heap's holders.
std::vector<Suspect> find_suspects(const Diff& diff, const HolderStep& objects);

}  // namespace tracelens::viewer
