// The GC's table of handles, as handletablepriv.h in the runtime's source lays it out.
#pragma once

#include "collector/inspect/memory.h"

namespace tracelens::inspect {

struct GcHandle {
  // The runtime has more kinds, none of which keeps an object alive on Linux.
  enum class Kind : uint8_t { weak_long = 1, strong = 2, pinned = 3, dependent = 6, async_pinned = 7, sized = 8 };

  Kind kind;
  uint64_t address;
  uint64_t object;
  uint64_t value;  // Of a dependent handle, whose key is `object`.
};

// Those that refer to an object. `map` is the address of the GC's HandleTableMap.
std::vector<GcHandle> read_gc_handles(Memory& memory, uint64_t map, bool is_server);

}  // namespace tracelens::inspect
