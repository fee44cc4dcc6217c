// The tracer's private memory, marked so that the collector does not take it for the program's.
#pragma once

#include <cstddef>

namespace tracelens {

void* map_own_memory(size_t bytes);  // Zeroed; null on failure.
void unmap_own_memory(void* start, size_t bytes);

// Tells a new entry of the collector about what was mapped before it joined.
void announce_own_memory();

}  // namespace tracelens
