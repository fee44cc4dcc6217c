#include "collector/inspect/gc_handles.h"

#include <array>
#include <set>

namespace tracelens::inspect {
namespace {

// A segment starts with a page of records, after which its handles lie in blocks of one kind each.
namespace handle_segment {
constexpr uint64_t kBytes = 64 << 10;
constexpr uint64_t kHeaderBytes = 4096;
constexpr uint64_t kBlocks = 120;
constexpr uint64_t kHandlesInBlock = 64;
constexpr uint64_t kKindsOfBlocks = 1560;
constexpr uint64_t kValuesOfBlocks = kKindsOfBlocks + kBlocks;  // The block that has a word more for each handle.
constexpr uint64_t kRecordsOfKinds = kValuesOfBlocks + 2 * kBlocks;
constexpr uint64_t kBytesPerKind = 6;
}  // namespace handle_segment

void add_handles_of_segment(Memory& memory, uint64_t segment, std::vector<GcHandle>& handles) {
  using namespace handle_segment;
  constexpr uint8_t kKinds = 16;  // Higher values mark the blocks that are free or hold values.
  std::array<uint8_t, kBlocks> kinds;
  std::array<uint8_t, kBlocks> value_blocks;
  memory.read(segment + kKindsOfBlocks, kinds.data(), kinds.size());
  memory.read(segment + kValuesOfBlocks, value_blocks.data(), value_blocks.size());
  const auto start_of = [&](uint64_t block) { return segment + kHeaderBytes + block * kHandlesInBlock * kWord; };
  for (uint64_t block = 0; block < kBlocks; ++block) {
    if (kinds[block] >= kKinds) continue;
    const auto kind = static_cast<GcHandle::Kind>(kinds[block]);
    const std::vector<uint64_t> objects = memory.words(start_of(block), kHandlesInBlock);
    const std::vector<uint64_t> values = kind == GcHandle::Kind::dependent && value_blocks[block] < kBlocks
                                             ? memory.words(start_of(value_blocks[block]), kHandlesInBlock)
                                             : std::vector<uint64_t>(kHandlesInBlock);
    for (uint64_t at = 0; at < kHandlesInBlock; ++at) {
      if (objects[at] != 0) handles.push_back({kind, start_of(block) + at * kWord, objects[at], values[at]});
    }
  }
}

// Where the links lie depends on the number of kinds, which .NET 10 raised. A segment points back to its table.
void add_handles_of_table(Memory& memory, uint64_t table, std::vector<GcHandle>& handles) {
  using namespace handle_segment;
  std::set<uint64_t> seen;
  for (const uint64_t kinds : {12, 13}) {
    uint64_t segment = memory.words(table + (kinds + 1) / 2 * kWord, 1).front();
    while (segment != 0 && segment % kBytes == 0) {
      const std::vector<uint64_t> links = memory.words(segment + kRecordsOfKinds + kinds * kBytesPerKind, 2);
      if (links[1] != table || !seen.insert(segment).second) break;
      add_handles_of_segment(memory, segment, handles);
      segment = links[0];
      memory.let_others_work();
    }
  }
}

}  // namespace

// The map's first bucket is the only one in use. It has a table for each core in server mode, whose heaps may be fewer.
std::vector<GcHandle> read_gc_handles(Memory& memory, uint64_t map, bool is_server) {
  constexpr uint64_t kMostTables = 1024;
  uint64_t tables = map;
  for (int link = 0; link < 3; ++link) tables = memory.words(tables, 1).front();
  std::vector<GcHandle> handles;
  std::set<uint64_t> seen;
  for (const uint64_t table : memory.words(tables, is_server ? kMostTables : 1)) {
    const bool is_table = table != 0 && table % kWord == 0 && table >> 48 == 0 && seen.insert(table).second;
    if (!is_table) break;
    add_handles_of_table(memory, table, handles);
  }
  return handles;
}

}  // namespace tracelens::inspect
