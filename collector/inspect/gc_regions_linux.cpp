#include "collector/inspect/gc_regions.h"

#include <array>
#include <set>

#include "collector/inspect/word_reader.h"
#include "collector/profile/dotnet_modules.h"
#include "collector/symbols/dotnet/single_file.h"

namespace tracelens::inspect {
namespace {

constexpr uint64_t kGenerations = 5;  // Three of small objects, then the large and the pinned ones.
constexpr uint32_t kOldestGeneration = 2;
constexpr uint64_t kFreeListKinds = 3;
constexpr uint32_t kMostHeaps = 4096;
constexpr uint32_t kBackgroundSweep = 1;
constexpr uint64_t kReadOnlyRegion = 1;

// GcDacVars, as of version 2.1 (.NET 8). A later minor version only adds to it. Most fields are a variable's address.
struct GcVariables {
  uint8_t major_version;
  uint8_t minor_version;
  uint64_t generation_bytes;
  uint64_t generations;
  uint64_t build_variant;
  uint64_t unused_1[2];
  uint64_t generation_table;
  uint64_t oldest_generation;
  uint64_t unused_2;
  uint64_t background_state;
  uint64_t current_region;
  uint64_t unused_3[4];
  uint64_t current_end;
  uint64_t unused_4[2];
  uint64_t finalizer_queue;
  uint64_t unused_5[3];
  uint64_t heap_count;  // This and `heaps` are null in workstation mode.
  uint64_t heaps;
  uint64_t invalid_count;
  uint64_t unused_6[4];
  uint64_t handle_tables;
  uint64_t heap_offsets;
  uint64_t generation_offsets;
  uint64_t card_table;
  uint64_t regions_to_decommit;
  uint64_t free_huge_regions;
  uint64_t free_regions;
  uint64_t retired_small;
  uint64_t retired_large;
  uint64_t unused_7;
  uint64_t card_table_header_bytes;

  // libclrgc of .NET 8 and 9 fills all of these, and yet leaves the minor version at 0.
  bool is_whole() const { return minor_version > 0 || card_table_header_bytes == 64; }
};

// The addresses of one heap's variables. Server mode has a heap for each core.
struct HeapVariables {
  uint64_t current_region;  // Where small objects are being allocated,
  uint64_t current_end;     // and how far. The region's own record of that is updated only now and then.
  uint64_t generation_table;
  uint64_t retired_small;  // Regions that a collection has emptied, and not yet put on a free list.
  uint64_t retired_large;
  uint64_t free_regions;
  uint64_t finalizer_queue;
};

// At the start of the GC's own tables.
struct CardTableHeader {
  uint64_t unused_1;
  uint64_t bytes;
  uint64_t unused_2;
  Span heap;
};

struct RegionRecord {
  uint64_t allocated;
  uint64_t committed;
  uint64_t reserved;
  uint64_t used;
  uint64_t first_object;
  uint64_t flags;
  uint64_t next;

  bool is_sound() const { return first_object != 0 && first_object <= committed && committed <= reserved; }
};

struct FreeList {
  uint64_t count;
  uint64_t statistics[4];
  uint64_t head;
  uint64_t tail;
};

template <class Value = uint64_t>
Value read_value(Memory& memory, uint64_t address) {
  Value value{};
  if (address != 0) memory.read(address, &value, sizeof value);
  return value;
}

// The runtime exports no symbol for the variables, so they are found by their first fields.
std::optional<GcVariables> find_variables(Memory& memory, const SpanSet& runtime_data) {
  std::vector<uint64_t> candidates;
  memory.for_each(runtime_data, [&](uint64_t address, std::span<const uint64_t> words) {
    for (size_t at = 0; at < words.size(); ++at) {
      if (words[at] <= 0xFFFF && (words[at] & 0xFF) == 2) candidates.push_back(address + at * sizeof address);
    }
    return true;
  });
  WordReader words(memory);
  for (const uint64_t address : candidates) {
    if (words[address + offsetof(GcVariables, generations)] != kGenerations) continue;
    const auto found = read_value<GcVariables>(memory, address);
    if (found.is_whole() && found.generation_bytes % sizeof address == 0 && found.invalid_count != 0 &&
        (found.heaps == 0) != (found.generation_table == 0) &&
        read_value<uint32_t>(memory, found.oldest_generation) == kOldestGeneration) {
      return found;
    }
  }
  return std::nullopt;
}

std::vector<HeapVariables> find_heaps(Memory& memory, const GcVariables& variables) {
  if (variables.heaps == 0) {
    return {{variables.current_region, variables.current_end, variables.generation_table, variables.retired_small,
             variables.retired_large, variables.free_regions, variables.finalizer_queue}};
  }
  // In the order of dac_gcheap_fields.h. A field that this build lacks has the offset -1.
  const auto offsets = read_value<std::array<int32_t, 22>>(memory, variables.heap_offsets);
  const uint32_t count = std::min(read_value<uint32_t>(memory, variables.heap_count), kMostHeaps);
  std::vector<HeapVariables> heaps;
  for (const uint64_t heap : memory.words(read_value(memory, variables.heaps), count)) {
    const auto field = [&](size_t index) { return heap == 0 || offsets.at(index) < 0 ? 0 : heap + offsets.at(index); };
    heaps.push_back({field(1), field(0), field(18), field(19), field(20), field(21), field(2)});
  }
  return heaps;
}

class RegionFinder {
 public:
  RegionFinder(Memory& memory, const GcVariables& variables)
      : memory_(memory),
        generation_bytes_(variables.generation_bytes),
        first_region_offset_(read_value<std::array<int32_t, 2>>(memory, variables.generation_offsets)[1]) {}

  void add_regions_in_use(const HeapVariables& heap) {
    const uint64_t current = read_value(memory_, heap.current_region);
    const uint64_t current_end = read_value(memory_, heap.current_end);
    if (current == 0 || heap.generation_table == 0) return;
    for (uint64_t generation = 0; generation < kGenerations; ++generation) {
      const uint64_t first =
          read_value(memory_, heap.generation_table + generation * generation_bytes_ + first_region_offset_);
      for (const auto& [address, record] : follow(first)) {
        const uint64_t end = address == current ? std::max(current_end, record.allocated) : record.allocated;
        // A thread can be stopped between changing the current region and changing its end.
        const bool is_changing = address == current && current_end < record.first_object;
        if (is_changing || end < record.first_object || end > record.committed) continue;
        regions_.push_back(
            {{record.first_object, end}, record.committed, generation == 0 || generation > kOldestGeneration});
      }
    }
  }

  void add_unused_regions(const HeapVariables& heap) {
    add_unused(read_value(memory_, heap.retired_small));
    add_unused(read_value(memory_, heap.retired_large));
    add_free_lists(heap.free_regions, kFreeListKinds);
  }

  void add_free_lists(uint64_t address, uint64_t count) {
    for (uint64_t kind = 0; address != 0 && kind < count; ++kind) {
      add_unused(read_value<FreeList>(memory_, address + kind * sizeof(FreeList)).head);
    }
  }

  void finish(GcHeap& heap) {
    std::ranges::sort(regions_, {}, [](const GcRegion& region) { return region.objects.start; });
    heap.regions = std::move(regions_);
    heap.frozen = SpanSet(std::move(frozen_));
  }

 private:
  void add_unused(uint64_t first) {
    for (const auto& [address, record] : follow(first)) {
      regions_.push_back({{record.first_object, record.first_object}, record.committed});
    }
  }

  // The regions of a list, up to the first that an earlier list had.
  std::vector<std::pair<uint64_t, RegionRecord>> follow(uint64_t address) {
    std::vector<std::pair<uint64_t, RegionRecord>> list;
    while (address != 0 && seen_.insert(address).second) {
      const auto record = read_value<RegionRecord>(memory_, address);
      if (!record.is_sound()) break;
      if ((record.flags & kReadOnlyRegion) == 0) list.emplace_back(address, record);
      if ((record.flags & kReadOnlyRegion) != 0) frozen_.push_back({record.first_object, record.reserved});
      address = record.next;
    }
    return list;
  }

  Memory& memory_;
  const uint64_t generation_bytes_;
  const int32_t first_region_offset_;
  std::set<uint64_t> seen_;
  std::vector<GcRegion> regions_;
  std::vector<Span> frozen_;
};

// The queue is one array with a part for each generation. After those come the objects that are ready, in two parts.
Span ready_for_finalizer(Memory& memory, const HeapVariables& heap) {
  const auto ends =
      read_value<std::array<uint64_t, kGenerations + 2>>(memory, read_value(memory, heap.finalizer_queue));
  return {ends[kGenerations - 1], std::max(ends[kGenerations - 1], ends.back())};
}

// The GC that libclrgc has reserves its segments one by one, and other memory can lie between them.
SpanSet reserved_memory(Memory& memory, const GcVariables& variables, const std::vector<GcRegion>& regions) {
  constexpr uint8_t kReservesAtOnce = 1;
  const uint64_t tables = read_value(memory, variables.card_table);
  const auto header = read_value<CardTableHeader>(memory, tables);
  const bool is_one_range = (read_value<uint8_t>(memory, variables.build_variant) & kReservesAtOnce) != 0;
  if (is_one_range ? header.heap.start == 0 : regions.empty()) return {};
  std::vector<Span> spans{{tables, tables + header.bytes}};
  if (is_one_range) spans.push_back(header.heap);
  for (const GcRegion& region : regions) spans.push_back({region.objects.start, region.committed_end});
  return SpanSet(std::move(spans));
}

bool has_virtual_machine(const Region& region) {
  if (region.is_shared || !region.name.starts_with('/')) return false;
  if (profile::is_coreclr(region.name)) return true;
  // Every scan asks, and must not open each library.
  const bool is_library =
      region.name.ends_with(".so") || region.name.find(".so.", region.name.rfind('/')) != std::string::npos;
  return !is_library && jit::dotnet::is_single_file_host(region.name);
}

}  // namespace

jit::dotnet::Runtime* dotnet_of(const Subject& subject) {
  const std::shared_ptr<jit::RuntimeWatcher>& runtime = subject.state.space.runtime();
  return runtime ? runtime->dotnet() : nullptr;
}

SpanSet globals_of_coreclr(const std::vector<Region>& regions) {
  SpanSet globals;
  uint64_t segment_end = 0;
  for (const Region& region : regions) {
    if (!region.is_writable) continue;
    if (has_virtual_machine(region)) {
      globals.append(region.span);
      segment_end = region.span.end;
    } else if (region.is_anonymous() && region.span.start == segment_end) {
      // The kernel joins this with any anonymous neighbour.
      constexpr uint64_t kMostGlobalBytes = 4 << 20;
      globals.append({segment_end, std::min(region.span.end, segment_end + kMostGlobalBytes)});
    }
  }
  return globals;
}

bool GcPhase::is_moving_or_sweeping(Memory& memory) const {
  return read_value<int32_t>(memory, invalid_count) != 0 ||
         read_value<uint32_t>(memory, background_state) == kBackgroundSweep;
}

GcPhase find_gc_phase(Memory& memory, const SpanSet& runtime_globals) {
  const std::optional<GcVariables> variables = find_variables(memory, runtime_globals);
  // A GC that has failed to start stays invalid for good.
  if (!variables || read_value(memory, variables->card_table) == 0) return {};
  return {variables->invalid_count, variables->background_state};
}

GcHeap find_gc_heap(Memory& memory, const SpanSet& runtime_globals) {
  const std::optional<GcVariables> variables = find_variables(memory, runtime_globals);
  if (!variables) return {};
  GcHeap found{.is_found = true, .is_server = variables->heaps != 0, .handle_tables = variables->handle_tables};
  if (!GcPhase{variables->invalid_count, variables->background_state}.is_moving_or_sweeping(memory)) {
    RegionFinder finder(memory, *variables);
    const std::vector<HeapVariables> heaps = find_heaps(memory, *variables);
    // Those in use come first, so that one which is on its way between two lists counts as in use.
    for (const HeapVariables& heap : heaps) finder.add_regions_in_use(heap);
    for (const HeapVariables& heap : heaps) {
      finder.add_unused_regions(heap);
      if (const Span ready = ready_for_finalizer(memory, heap); ready.bytes() != 0)
        found.finalizer_queues.push_back(ready);
    }
    finder.add_free_lists(variables->regions_to_decommit, kFreeListKinds);
    finder.add_free_lists(variables->free_huge_regions, 1);
    finder.finish(found);
  }
  found.reserved = reserved_memory(memory, *variables, found.regions);
  return found;
}

}  // namespace tracelens::inspect
