#pragma once

#include <algorithm>
#include <bit>
#include <cstdint>
#include <numeric>
#include <span>
#include <vector>

namespace tracelens::viewer {

// Sorts millions of items by their member `identity`, a hash, to bring equal ones together. They keep their order.
// That takes a fraction of the time and memory of a hash table.
template <class Item>
void sort_by_identity(std::vector<Item>& items) {
  constexpr int kMostBits = 20;
  const int shift = 64 - std::clamp(static_cast<int>(std::bit_width(items.size() / 8)), 1, kMostBits);
  std::vector<uint32_t> ends(size_t{1} << (64 - shift));
  for (const Item& item : items) ++ends[item.identity >> shift];
  std::exclusive_scan(ends.begin(), ends.end(), ends.begin(), uint32_t{0});
  std::vector<Item> sorted(items.size());
  for (const Item& item : items) sorted[ends[item.identity >> shift]++] = item;
  constexpr uint32_t kFew = 32;
  for (uint32_t start = 0; const uint32_t end : ends) {
    const std::span bucket(sorted.data() + start, end - start);
    start = end;
    if (bucket.size() > kFew) {
      std::ranges::stable_sort(bucket, {}, &Item::identity);
      continue;
    }
    // An insertion sort, as stable_sort allocates.
    for (size_t next = 1; next < bucket.size(); ++next) {
      for (size_t at = next; at > 0 && bucket[at].identity < bucket[at - 1].identity; --at)
        std::swap(bucket[at], bucket[at - 1]);
    }
  }
  items = std::move(sorted);
}

}  // namespace tracelens::viewer
