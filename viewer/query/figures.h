// The figures that sites are ranked by.
#pragma once

#include <algorithm>
#include <array>
#include <compare>
#include <span>
#include <string>
#include <string_view>
#include <vector>

#include "collector/profile/profile.h"

namespace tracelens::viewer {

struct Heap {
  uint64_t count = 0;
  uint64_t bytes = 0;
  uint64_t peak_bytes = 0;
  uint64_t unfreed_blocks = 0;
  uint64_t unfreed_bytes = 0;
  uint64_t temporary = 0;
  uint64_t leaked_blocks = 0;
  uint64_t leaked_bytes = 0;

  Heap& operator+=(const Heap& other);
  bool operator==(const Heap&) const = default;
};

struct HeapField {
  std::string_view name;
  uint64_t Heap::*member;
  bool needs_scan = false;
};

inline constexpr auto kHeapFields = std::to_array<HeapField>({{"count", &Heap::count},
                                                              {"bytes", &Heap::bytes},
                                                              {"peak_bytes", &Heap::peak_bytes},
                                                              {"unfreed_blocks", &Heap::unfreed_blocks},
                                                              {"unfreed_bytes", &Heap::unfreed_bytes},
                                                              {"temporary", &Heap::temporary},
                                                              {"leaked_blocks", &Heap::leaked_blocks, true},
                                                              {"leaked_bytes", &Heap::leaked_bytes, true}});

// A value of --by.
struct Measure {
  std::string_view name;
  std::string_view title;
  uint64_t Heap::*member;  // Null for calls.
  bool is_size;

  std::string format(uint64_t amount) const;
  bool operator==(const Measure& other) const { return name == other.name; }
};

inline constexpr Measure kPeak{"peak", "Held at the peak", &Heap::peak_bytes, true};
inline constexpr Measure kUnfreed{"unfreed", "Unfreed", &Heap::unfreed_bytes, true};
inline constexpr Measure kLeaked{"leaked", "Leaked", &Heap::leaked_bytes, true};
inline constexpr Measure kCount{"count", "Allocations", &Heap::count, false};
inline constexpr Measure kBytes{"bytes", "Bytes allocated", &Heap::bytes, true};
inline constexpr Measure kTemporary{"temporary", "Temporary allocations", &Heap::temporary, false};
inline constexpr Measure kCalls{"calls", "Calls", nullptr, false};
inline constexpr std::array kMeasures{kPeak, kUnfreed, kLeaked, kCount, kBytes, kTemporary, kCalls};

// Throws UserError.
Measure parse_measure(std::string_view name);

// A process's own totals, with its leaks.
Heap heap_totals(const profile::Process& process);

// Whether the resident memory is explained above all by what the allocator keeps after the program has freed it.
bool shows_retention(const profile::RssSplit& rss);

// The `limit` items (0: all) with the highest keys, highest first. Equal ones keep their order.
template <class Item, class Key>
std::vector<const Item*> top(const std::vector<Item>& items, size_t limit, Key key) {
  const auto before = [&](const Item* left, const Item* right) {
    const auto order = key(*left) <=> key(*right);
    return std::is_neq(order) ? std::is_gt(order) : left < right;
  };
  std::vector<const Item*> ranked;
  ranked.reserve(items.size());
  for (const Item& item : items) ranked.push_back(&item);
  const size_t kept = limit == 0 ? ranked.size() : std::min(limit, ranked.size());
  std::partial_sort(ranked.begin(), ranked.begin() + static_cast<ptrdiff_t>(kept), ranked.end(), before);
  ranked.resize(kept);
  return ranked;
}

}  // namespace tracelens::viewer
