#pragma once

#include <cstddef>

namespace tracelens::track {

// For a table that is read at random: with small pages, each miss in the cache is also a walk of the page tables.
void prefer_huge_pages(void* start, size_t bytes);

}  // namespace tracelens::track
