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
  GapFinder(Memory& memory, const std::vector<GcRegion>& regions, std::vector<uint64_t> words_in_use)
      : memory_(memory), words_in_use_(std::move(words_in_use)) {
    std::ranges::sort(words_in_use_);
    for (const GcRegion& region : regions) heap_.append({region.objects.start, region.committed_end});
  }

  // Walks from object to object, as the GC does.
  //
  // A thread clears the space that it is given only after it has let the others go on. Until then the space can start
  // like a gap that takes in their new objects. Such a thread holds an address in the space, so from there on the
  // walk is in doubt.
  void add_gaps_in(const GcRegion& region) {
    constexpr uint64_t kPieceBytes = 64 << 10;
    WordReader words(memory_, kPieceBytes, region.objects.end);
    const bool may_be_clearing = is_in_use(region.objects);
    const size_t earlier_gaps = certain_.size();
    bool is_certain = true;
    for (uint64_t object = region.objects.start; object < region.objects.end;) {
      if (region.is_allocated_in && is_in_use({object - kWord, object + 1})) is_certain = false;
      const MethodTable& type = type_at(MethodTable::address_in(words[object]));
      const uint64_t bytes = type.object_bytes(words[object + kWord]);
      if (bytes >= MethodTable::kSmallestObject && bytes <= region.objects.end - object) {
        if (type.is_gap()) (is_certain ? certain_ : doubtful_).push_back({object, object + bytes});
        object += bytes;
        continue;
      }
      if (!region.is_allocated_in) return certain_.resize(earlier_gaps);
      is_certain &= is_unfilled(words[object]) && !may_be_clearing;
      object += kWord;
    }
  }

  DeadGcMemory gaps() { return {SpanSet(std::move(certain_)), SpanSet(std::move(doubtful_))}; }

 private:
  // What a thread has not yet filled of its space is zero. The next object's header has only its upper half in use.
  static bool is_unfilled(uint64_t word) { return static_cast<uint32_t>(word) == 0; }

  bool is_in_use(Span span) const {
    const auto nearest = std::ranges::lower_bound(words_in_use_, span.start);
    return nearest != words_in_use_.end() && *nearest < span.end;
  }

  // Of size 0 for a word that cannot be a type's address.
  const MethodTable& type_at(uint64_t address) {
    static constexpr MethodTable kNone{};
    if (is_unfilled(address)) return kNone;
    if (const auto known = types_.find(address); known != types_.end()) return known->second;
    if (heap_.contains(address)) return kNone;
    MethodTable& type = types_[address];
    memory_.read(address, &type, sizeof type);
    return type;
  }

  Memory& memory_;
  std::vector<uint64_t> words_in_use_;
  SpanSet heap_;
  tsl::robin_map<uint64_t, MethodTable, AddressHash> types_;
  std::vector<Span> certain_;
  std::vector<Span> doubtful_;
};

}  // namespace

DeadGcMemory find_dead_gc_memory(Memory& memory, const std::vector<GcRegion>& regions,
                                 std::vector<uint64_t> words_in_use) {
  GapFinder finder(memory, regions, std::move(words_in_use));
  SpanSet ends;
  for (const GcRegion& region : regions) {
    finder.add_gaps_in(region);
    ends.append({region.objects.end, region.committed_end});
  }
  DeadGcMemory dead = finder.gaps();
  dead.certain = dead.certain | ends;
  return dead;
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
