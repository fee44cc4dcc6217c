// How large a managed object is and where it has references, as the GC reads that from its type.
#pragma once

#include "collector/inspect/memory.h"

namespace tracelens::inspect {

// The start of a MethodTable. An object's first word points to one, and an array's second holds its length.
struct MethodTable {
  static constexpr uint32_t kHasElements = 0x8000'0000;  // Then the low half of the flags is an element's size.
  static constexpr uint32_t kHasReferences = 0x0100'0000;
  static constexpr uint32_t kSmallestObject = 24;

  // The low bits of an object's first word mark it during a collection.
  static uint64_t address_in(uint64_t first_word) { return first_word / kWord * kWord; }

  uint32_t flags;
  uint32_t base_bytes;
  uint64_t unused;
  uint64_t parent;

  uint64_t element_bytes() const { return (flags & kHasElements) != 0 ? flags & 0xFFFF : 0; }
  uint64_t object_bytes(uint32_t length) const {
    return (base_bytes + length * element_bytes() + kWord - 1) / kWord * kWord;
  }
  // The GC fills a gap with an array of bytes that is of no class.
  bool is_gap() const { return flags == (kHasElements | 1) && base_bytes == kSmallestObject && parent == 0; }
};

// The GCDesc that lies before a MethodTable: see gcdesc.h in the runtime's source.
class ReferenceMap {
 public:
  ReferenceMap() = default;
  ReferenceMap(Memory& memory, uint64_t type) {
    constexpr uint64_t kMostRuns = 1 << 16;
    const auto count = static_cast<int64_t>(memory.words(type - kWord, 1).front());
    const uint64_t runs = std::min<uint64_t>(std::abs(count), kMostRuns);
    const uint64_t size = count < 0 ? runs + 1 : 2 * runs;
    const std::vector<uint64_t> words = memory.words(type - (size + 1) * kWord, size);
    if (count >= 0) {
      for (size_t at = words.size(); at > 0; at -= 2) runs_.push_back({words[at - 1], words[at - 2]});
      return;
    }
    first_in_elements_ = words.back();
    for (size_t at = runs; at-- > 0;) pattern_.push_back({words[at] & UINT32_MAX, words[at] >> 32});
  }

  // Visits the offset of each reference in an object of this size.
  template <class Visit>
  void for_each(uint64_t object_bytes, Visit visit) const {
    // The last word of an object's size is the header of the next.
    const uint64_t end = object_bytes - kWord;
    for (const Run& run : runs_) {
      const uint64_t run_end = std::min(run.offset + run.bytes_less_size + object_bytes, end);
      for (uint64_t offset = run.offset; offset < run_end; offset += kWord) visit(offset);
    }
    for (uint64_t offset = first_in_elements_; !pattern_.empty() && offset < end;) {
      for (const Repeat& repeat : pattern_) {
        const uint64_t run_end = offset + std::max<uint64_t>(repeat.references, 1) * kWord;
        for (; offset < std::min(run_end, end); offset += kWord) visit(offset);
        offset = run_end + repeat.bytes_skipped;
      }
    }
  }

 private:
  struct Run {
    uint64_t offset;
    uint64_t bytes_less_size;  // Less the object's, so that one run serves arrays of any length.
  };
  // An array of structs has a pattern instead, which repeats for each element.
  struct Repeat {
    uint64_t references;
    uint64_t bytes_skipped;
  };

  std::vector<Run> runs_;
  uint64_t first_in_elements_ = 0;
  std::vector<Repeat> pattern_;
};

}  // namespace tracelens::inspect
