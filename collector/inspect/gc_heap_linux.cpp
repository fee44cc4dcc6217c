#include "collector/inspect/gc_heap.h"

#include <tsl/robin_map.h>

#include <set>

#include "base/address_hash.h"
#include "collector/inspect/gc_object_layout.h"
#include "collector/inspect/word_reader.h"

namespace tracelens::inspect {
namespace {

class GapFinder {
 public:
  GapFinder(Memory& memory, std::vector<uint64_t> words_in_use)
      : memory_(memory), words_in_use_(std::move(words_in_use)) {
    std::ranges::sort(words_in_use_);
  }

  // Walks from object to object, as the GC does.
  std::vector<Span> gaps_in(const GcRegion& region) {
    constexpr uint64_t kPieceBytes = 64 << 10;
    WordReader words(memory_, kPieceBytes, region.objects.end);
    std::vector<Span> gaps;
    for (uint64_t object = region.objects.start; object < region.objects.end;) {
      const uint64_t type_address = MethodTable::address_in(words[object]);
      // Where threads allocate, the walk ends at space that one has been given and has not yet filled.
      if (region.is_allocated_in && (type_address == 0 || may_be_uncleared(object))) break;
      const MethodTable& type = type_at(type_address);
      const uint64_t bytes = type.object_bytes(words[object + kWord]);
      if (bytes < MethodTable::kSmallestObject || bytes > region.objects.end - object) return {};
      if (type.is_gap()) gaps.push_back({object, object + bytes});
      object += bytes;
    }
    return gaps;
  }

 private:
  // A thread clears the space that it is given only after it has let the others go on. Until then the space can start
  // like a gap that takes in their new objects. Such a thread holds the space's address.
  bool may_be_uncleared(uint64_t object) const {
    const auto nearest = std::ranges::lower_bound(words_in_use_, object - sizeof object);
    return nearest != words_in_use_.end() && *nearest <= object;
  }

  const MethodTable& type_at(uint64_t address) {
    const auto [entry, is_new] = types_.try_emplace(address);
    if (is_new) memory_.read(address, &entry.value(), sizeof(MethodTable));
    return entry->second;
  }

  Memory& memory_;
  std::vector<uint64_t> words_in_use_;
  tsl::robin_map<uint64_t, MethodTable, AddressHash> types_;
};

}  // namespace

SpanSet find_dead_gc_memory(Memory& memory, const std::vector<GcRegion>& regions, std::vector<uint64_t> words_in_use) {
  GapFinder finder(memory, std::move(words_in_use));
  std::vector<Span> dead;
  for (const GcRegion& region : regions) {
    const std::vector<Span> gaps = finder.gaps_in(region);
    dead.insert(dead.end(), gaps.begin(), gaps.end());
    dead.push_back({region.objects.end, region.committed_end});
  }
  return SpanSet(std::move(dead));
}

std::vector<uint64_t> find_unaligned_words(Memory& memory, const SpanSet& spans, const std::vector<uint64_t>& values) {
  if (values.empty()) return {};
  const uint64_t lowest = values.front();
  const uint64_t extent = values.back() - lowest;
  std::set<uint64_t> found;
  uint64_t before = 0;
  memory.for_each(spans, [&](uint64_t /*address*/, std::span<const uint64_t> words) {
    for (const uint64_t word : words) {
      for (unsigned shift = 8; shift < 64; shift += 8) {
        const uint64_t value = before >> shift | word << (64 - shift);
        if (value - lowest <= extent && value % sizeof value == 0 && std::ranges::binary_search(values, value)) {
          found.insert(value);
        }
      }
      before = word;
    }
    return true;
  });
  return {found.begin(), found.end()};
}

}  // namespace tracelens::inspect
