// The tracer's private memory, marked so that the collector does not take it for the program's.
#pragma once

#include <cstddef>
#include <cstdint>

namespace tracelens {

class ProcessLock;

// Zeroed; null on failure.
void* map_own_memory(size_t bytes);
void* map_own_memory(size_t bytes, const ProcessLock& held);
void unmap_own_memory(void* start);

// Tells a new entry of the collector about what was mapped before it joined.
void announce_own_memory();

// Of those mappings that end after `address`, the lowest. Both ends are UINTPTR_MAX if there is none.
struct AddressRange {
  uintptr_t start;
  uintptr_t end;
};
AddressRange next_own_memory(uintptr_t address);

}  // namespace tracelens
