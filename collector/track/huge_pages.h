#pragma once

#include <cstddef>
#include <vector>

namespace tracelens::track {

// For a table that is read at random: with small pages, each miss in the cache is also a walk of the page tables.
void prefer_huge_pages(void* start, size_t bytes);

// For a large array that is filled once, where page faults would take most of the time.
template <class Item>
void reserve_in_huge_pages(std::vector<Item>& items, size_t count) {
  items.reserve(count);
  prefer_huge_pages(items.data(), count * sizeof(Item));
}

}  // namespace tracelens::track
