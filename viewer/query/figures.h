// The figures that sites are ranked by.
#pragma once

#include <algorithm>
#include <array>
#include <compare>
#include <span>
#include <string>
#include <string_view>
#include <tuple>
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
  uint64_t direct_blocks = 0;  // The leaked blocks that no other leaked block points to. The rest are indirect.
  uint64_t direct_bytes = 0;

  Heap& operator+=(const Heap& other);
  bool operator==(const Heap&) const = default;
};

inline Heap heap_of(const profile::HeapSite& row) {
  return {row.count, row.bytes, row.peak_bytes, row.unfreed_blocks, row.unfreed_bytes, row.temporary};
}

// How much is known of a process's leaks. Older profiles do not say which are direct.
enum class LeakDetail : uint8_t { none, total, direct };

struct HeapField {
  std::string_view name;
  uint64_t Heap::*member;
  LeakDetail needs = LeakDetail::none;
};

inline constexpr auto kHeapFields =
    std::to_array<HeapField>({{"count", &Heap::count},
                              {"bytes", &Heap::bytes},
                              {"peak_bytes", &Heap::peak_bytes},
                              {"unfreed_blocks", &Heap::unfreed_blocks},
                              {"unfreed_bytes", &Heap::unfreed_bytes},
                              {"temporary", &Heap::temporary},
                              {"leaked_blocks", &Heap::leaked_blocks, LeakDetail::total},
                              {"leaked_bytes", &Heap::leaked_bytes, LeakDetail::total},
                              {"direct_leaked_blocks", &Heap::direct_blocks, LeakDetail::direct},
                              {"direct_leaked_bytes", &Heap::direct_bytes, LeakDetail::direct}});

inline Heap& Heap::operator+=(const Heap& other) {
  std::apply([&](const auto&... field) { ((this->*field.member += other.*field.member), ...); }, kHeapFields);
  return *this;
}

// A value of --by.
struct Measure {
  std::string_view name;
  std::string_view title;
  uint64_t Heap::*member;  // Null for calls.
  bool is_size;
  uint64_t Heap::*blocks = nullptr;  // For a figure of leaks, which has sites even where it has no bytes.

  bool is_leak() const { return blocks != nullptr; }
  // Whether the heap has any of this figure. A leaked block can have no bytes.
  bool is_in(const Heap& heap) const { return heap.*(is_leak() ? blocks : member) > 0; }
  std::string format(uint64_t amount) const;
  bool operator==(const Measure& other) const { return name == other.name; }
};

inline constexpr Measure kPeak{"peak", "Held at the peak", &Heap::peak_bytes, true};
inline constexpr Measure kUnfreed{"unfreed", "Unfreed", &Heap::unfreed_bytes, true};
inline constexpr Measure kLeaked{"leaked", "Leaked", &Heap::leaked_bytes, true, &Heap::leaked_blocks};
inline constexpr Measure kDirect{"direct", "Leaked directly", &Heap::direct_bytes, true, &Heap::direct_blocks};
inline constexpr Measure kCount{"count", "Allocations", &Heap::count, false};
inline constexpr Measure kBytes{"bytes", "Bytes allocated", &Heap::bytes, true};
inline constexpr Measure kTemporary{"temporary", "Temporary allocations", &Heap::temporary, false};
inline constexpr Measure kCalls{"calls", "Calls", nullptr, false};
inline constexpr std::array kMeasures{kPeak, kUnfreed, kLeaked, kDirect, kCount, kBytes, kTemporary, kCalls};

// Throws UserError.
Measure parse_measure(std::string_view name);

// A process's own totals, with its leaks.
Heap heap_totals(const profile::Process& process);

// The most memory that a process had resident, tracelens's share included.
struct PeakRss {
  uint64_t bytes = 0;     // 0: unknown.
  bool is_exact = false;  // Otherwise the highest of the readings that were taken, so the true peak may be higher.

  std::string format() const;
};

PeakRss peak_rss(const profile::Process& process);

struct RssPart {
  const char* title;
  uint64_t profile::RssSplit::*member;
};

inline constexpr auto kRssParts =
    std::to_array<RssPart>({{"Live heap", &profile::RssSplit::live_heap_bytes},
                            {"Freed, kept by the allocator", &profile::RssSplit::retained_bytes},
                            {"Other anonymous mappings", &profile::RssSplit::anonymous_bytes},
                            {"Files", &profile::RssSplit::file_bytes},
                            {"tracelens", &profile::RssSplit::tracer_bytes}});

// A part of "Other anonymous mappings" in a .NET process.
struct RuntimeRssPart {
  const char* title;
  const char* key;
  std::optional<uint64_t> profile::RssSplit::*member;
};

inline constexpr auto kRuntimeRssParts = std::to_array<RuntimeRssPart>(
    {{"GC heap", "gc_heap_bytes", &profile::RssSplit::gc_heap_bytes},
     {"Compiled code", "jit_code_bytes", &profile::RssSplit::jit_code_bytes},
     {"Loader heaps (types and methods)", "loader_heap_bytes", &profile::RssSplit::loader_heap_bytes}});

// The moment that a profile's figures stand for.
int64_t end_unix_ms(const profile::Profile& profile);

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
