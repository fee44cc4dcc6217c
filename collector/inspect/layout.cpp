#include "collector/inspect/layout.h"

#include "base/text.h"
#include "collector/inspect/inherited_blocks.h"
#include "collector/inspect/musl_heap.h"
#include "collector/inspect/older_blocks.h"

namespace tracelens::inspect {
namespace {

bool is_shared_anonymous(const Region& region) {
  return region.is_shared &&
         starts_with_any(region.name, {"/dev/zero", "/SYSV", "/memfd:", "/anon_hugepage", "[anon_shmem:"});
}

bool may_hold_pointers(const Region& region, const BlockList& blocks) {
  // Runtimes reserve terabytes that they never touch, while a program may lock a smaller mapping away for a time.
  constexpr uint64_t kLargestLocked = uint64_t{1} << 30;
  if (!region.is_accessible && region.span.bytes() > kLargestLocked) return blocks.has_block_in(region.span);
  // Reading a device's memory can have effects.
  if (starts_with_any(region.name, {"/dev/", "/sys/", "anon_inode:", "socket:", "[v"})) {
    return starts_with_any(region.name, {"/dev/zero", "/dev/shm/", "/dev/hugepages/"});
  }
  if (region.is_shared) return region.is_writable || is_shared_anonymous(region);
  return region.is_anonymous() || region.is_writable || (region.is_accessible && !region.is_executable);
}

bool is_glibc(std::string_view path) {
  return starts_with_any(path.substr(path.rfind('/') + 1), {"libc.so.6", "libc-2."});
}

// glibc maps the heaps of its other arenas by itself. Each starts at a multiple of their greatest size, with the
// address of its arena (near the start of the first such heap), that of the heap before, its size and its usable size.
void add_arena_heaps(Memory& memory, const Region& region, const SpanSet& touched, std::vector<Span>& heaps) {
  constexpr uint64_t kHeapBytes = uint64_t{64} << 20;
  constexpr uint64_t kHeaderBytes = 256;
  for (uint64_t start = (region.span.start + kHeapBytes - 1) / kHeapBytes * kHeapBytes; start < region.span.end;
       start += kHeapBytes) {
    if (!touched.contains(start)) continue;
    const std::vector<uint64_t> header = memory.words(start, 4);
    const uint64_t arena = header[0], previous = header[1], size = header[2], usable = header[3];
    const bool is_linked = previous == 0 ? arena - start < kHeaderBytes : previous % kHeapBytes == 0;
    if (is_linked && arena % kHeapBytes != 0 && arena % kHeapBytes < kHeaderBytes && size != 0 && size <= usable &&
        usable <= kHeapBytes && (size | usable) % kSmallestPage == 0) {
      heaps.push_back({start, start + usable});
    }
  }
}

}  // namespace

bool is_break_shared(const decode::ProcessState& state) {
  const auto is_hooked_mover = [&](const track::MemorySource& module) {
    return module.moves_break && module.allocator_owns_break && state.advice.patched_modules.contains(module.start);
  };
  return state.advice.break_is_shared && std::ranges::none_of(state.sources.modules(), is_hooked_mover);
}

Layout::Layout(Memory& memory, const Subject& subject, bool for_scan)
    : regions(memory.regions()), blocks(subject.state.heap.blocks()) {
  const decode::ProcessState& state = subject.state;
  std::vector<Span> allocators;
  for (const auto& [start, piece] : state.mappings.pieces()) {
    piece.is_allocators ? allocators.push_back({start, piece.end}) : mapped.append({start, piece.end});
  }
  allocator_is_glibcs = subject.header.heap.glibc_live_map != 0;

  std::vector<Span> tracers;
  for (const auto& [start, bytes] : state.tracer_memory) tracers.push_back({start, start + bytes});
  for (const symbols::AddressSpace::Module& module : state.space.modules()) {
    if (!module.id) tracer_module = SpanSet({{module.start, module.end}});
  }

  const bool is_break_known = !state.mappings.has_lost_break() && !is_break_shared(state);
  SpanSet mapped_at_all;
  SpanSet writable;
  for (uint64_t previous_end = 0; const Region& region : regions) {
    if (!region.name.starts_with("[v")) mapped_at_all.append(region.span);
    if (region.name.starts_with("/memfd:tracelens-")) {
      tracers.push_back(region.span);
    } else if (may_hold_pointers(region, blocks)) {
      data.append(region.span);
      if (region.is_shared) shared.append(region.span);
      if (is_shared_anonymous(region)) shared_anonymous.append(region.span);
      if (region.is_writable && !region.name.starts_with('/')) writable.append(region.span);
      if (region.is_writable && is_glibc(region.name)) glibc_data.append(region.span);
    }
    // With no random gap before it, the segment may be one region with the executable's last globals.
    if (region.name == "[heap]" && is_break_known) {
      const uint64_t start = region.span.start == previous_end ? memory.first_break() : region.span.start;
      if (start != 0) allocators.push_back({std::max(start, region.span.start), region.span.end});
      if (start != 0) main_heap = {main_heap.end != 0 ? main_heap.start : allocators.back().start, region.span.end};
    }
    if (region.name != "[heap]") previous_end = region.span.end;
  }
  tracer = SpanSet(std::move(tracers)) & mapped_at_all;
  // The library's tables hold addresses too, such as the start of each mapping of the allocator. They start out as
  // zeros, and so are anonymous. In the pages from its file, musl's malloc uses the gaps around the segments.
  const uint64_t bootstrap_heap = subject.header.heap.bootstrap_heap;
  const SpanSet tables = tracer_module - SpanSet({{bootstrap_heap, bootstrap_heap + protocol::kBootstrapBytes}});
  data = data - tracer - (tables & writable);
  pages = memory.pages((for_scan ? data : writable | shared_anonymous) | tracer | (tracer_module & mapped_at_all));

  const SpanSet touched = pages.anonymous | pages.swapped;
  for (const Region& region : regions) {
    if (region.is_anonymous() && region.is_writable && region.name != "[heap]")
      add_arena_heaps(memory, region, touched, arena_heaps);
  }
  allocators.insert(allocators.end(), arena_heaps.begin(), arena_heaps.end());
  if (allocator_is_glibcs && is_break_known) {
    // It gives a large block a mapping of its own, whose rest is the block's slack.
    for (const Span block : blocks.large_blocks())
      allocators.push_back({block.start, (block.end + kSmallestPage - 1) & -kSmallestPage});
  }
  for (const track::MemorySource& module : state.sources.modules()) {
    for (const auto& [start, end] : module.arrays) {
      if (blocks.has_block_in({start, end})) allocators.push_back({start, end});
    }
  }
  allocator = SpanSet(std::move(allocators)) - mapped - tracer;
}

void Layout::add_unrecorded_parts(Memory& memory, const Subject& subject) {
  if (subject.state.has_older_blocks) {
    // The scan's other tables take as much again for each block.
    constexpr uint64_t kBytesPerBlock = 64;
    allocator = {};
    knows_every_block = false;
    if (allocator_is_glibcs && unread.empty()) {
      OlderBlocks older = find_older_glibc_blocks(memory, *this, subject.state.shared.max_memory / kBytesPerBlock);
      blocks = std::move(older.blocks);
      allocator = std::move(older.understood);
      knows_every_block = older.is_complete;
    }
  } else if (subject.state.inherits_blocks) {
    const SpanSet touched = pages.anonymous | pages.swapped;
    const SpanSet wanted = unread.empty() ? SpanSet({{0, UINT64_MAX}}) : touched - unread;
    blocks = with_inherited_blocks(memory, subject.header.heap, touched, wanted, std::move(blocks));
    allocator = allocator | (inherited_allocator_mappings(memory, subject.header.heap) - mapped - tracer);
  }
  if (!allocator_is_glibcs) allocator = allocator | known_musl_slots(memory, regions, blocks);
}

const Region* Layout::region_at(uint64_t address) const {
  const auto region = std::ranges::upper_bound(regions, address, {}, [](const Region& each) { return each.span.end; });
  return region != regions.end() && region->span.contains(address) ? &*region : nullptr;
}

}  // namespace tracelens::inspect
