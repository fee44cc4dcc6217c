#include "collector/inspect/musl_heap.h"

#include <set>

#include "collector/inspect/block_index.h"

namespace tracelens::inspect {
namespace {

// The layouts are those of src/malloc/mallocng/meta.h. A group is a header and up to 32 slots of one size.
constexpr uint64_t kUnit = 16;
constexpr uint16_t kUnitsOfClass[] = {1,    2,    3,    4,    5,    6,    7,    8,    9,    10,   12,   15,
                                      18,   20,   25,   31,   36,   42,   50,   63,   72,   84,   102,  127,
                                      146,  170,  204,  255,  292,  340,  409,  511,  584,  682,  818,  1023,
                                      1169, 1364, 1637, 2047, 2340, 2730, 3276, 4095, 4680, 5460, 6552, 8191};

struct GroupRecord {
  uint64_t links[2];
  uint64_t address;
  uint32_t available;
  uint32_t freed;
  uint64_t last_slot : 5;
  uint64_t is_freeable : 1;
  uint64_t size_class : 6;
  uint64_t mapped_pages : 52;

  uint64_t slot_bytes() const {
    if (last_slot == 0 && mapped_pages != 0) return mapped_pages * kSmallestPage - kUnit;
    return size_class < std::size(kUnitsOfClass) ? kUnitsOfClass[size_class] * kUnit : 0;
  }
};

struct RecordPage {
  static constexpr uint32_t kRecords = 101;

  uint64_t secret;
  uint64_t next;
  uint32_t count;
  GroupRecord records[kRecords];
};

// The first page of records is the first that musl takes with brk, after a guard page.
std::vector<GroupRecord> read_groups(Memory& memory, const std::vector<Region>& regions) {
  const auto heap =
      std::ranges::find_if(regions, [](const Region& it) { return it.name == "[heap]" && it.is_writable; });
  std::vector<GroupRecord> groups;
  std::set<uint64_t> seen;
  std::optional<uint64_t> secret;
  RecordPage page{};
  for (uint64_t at = heap != regions.end() ? heap->span.start : 0; at != 0 && seen.insert(at).second; at = page.next) {
    memory.read(at, &page, sizeof page);
    if (page.count != RecordPage::kRecords || page.secret != secret.value_or(page.secret)) break;
    secret = page.secret;
    std::ranges::copy_if(page.records, std::back_inserter(groups), [](const auto& it) { return it.address != 0; });
  }
  std::ranges::sort(groups, {}, &GroupRecord::address);
  return groups;
}

}  // namespace

SpanSet known_musl_slots(Memory& memory, const std::vector<Region>& regions, const BlockList& blocks) {
  const std::vector<GroupRecord> groups = read_groups(memory, regions);
  if (groups.empty()) return {};
  const BlockIndex index(blocks);
  const auto holds_group = [&](Span slot) {
    const auto inner = std::ranges::lower_bound(groups, slot.start, {}, &GroupRecord::address);
    return inner != groups.end() && inner->address < slot.end;
  };
  // A block may start anywhere in its slot, and is followed by what the slot held before.
  const auto holds_block = [&](Span slot) {
    constexpr uint64_t kSearched = 4096;
    for (uint64_t at = slot.start; at < std::min(slot.end, slot.start + kSearched); at += kUnit) {
      if (index.find(at) != BlockIndex::kNone) return true;
    }
    return false;
  };
  std::vector<Span> known;
  for (const GroupRecord& group : groups) {
    for (uint64_t number = 0; number <= group.last_slot; ++number) {
      const uint64_t start = group.address + kUnit + number * group.slot_bytes();
      const Span slot{start, start + group.slot_bytes()};
      const bool is_free = ((group.available | group.freed) >> number & 1) != 0;
      if (!is_free && (!holds_block(slot) || holds_group(slot))) continue;
      if (known.empty() || known.back().end != slot.start) known.push_back({slot.start, slot.start});
      known.back().end = slot.end;
    }
    memory.let_others_work();
  }
  return SpanSet(std::move(known));
}

}  // namespace tracelens::inspect
