#include "collector/inspect/dotnet_scan.h"

#include <map>

#include "collector/inspect/dotnet_session_blocks.h"
#include "collector/inspect/gc_heap.h"

namespace tracelens::inspect {
namespace {

// The runtime keeps the JIT compiler's working memory for the next method, in lists that start at its globals. The
// half-overwritten pointers left there can lead into any large block. A spare slab starts with its link and its size.
SpanSet spare_jit_memory(Memory& memory, const BlockList& blocks, const SpanSet& globals) {
  constexpr uint64_t kSlabUnit = 64 << 10;
  std::map<uint64_t, Span> candidates;
  for (uint32_t number = 0; number < blocks.size(); ++number) {
    const Span block = blocks[number];
    if (block.bytes() >= kSlabUnit && block.bytes() % kSlabUnit == 0) candidates[block.start] = block;
  }
  std::vector<Span> spare;
  memory.for_each(globals, [&](uint64_t /*address*/, std::span<const uint64_t> words) {
    for (uint64_t link : words) {
      while (const auto slab = candidates.extract(link)) {
        const std::vector<uint64_t> header = memory.words(link, 2);
        if (header[1] != slab.mapped().bytes()) break;
        spare.push_back({link + header.size() * sizeof link, slab.mapped().end});
        link = header[0];
      }
    }
    return !candidates.empty();
  });
  return SpanSet(std::move(spare));
}

bool runs_managed_code(const Thread& thread, const Layout& layout) {
  const Region* code = thread.frame_registers.empty() ? nullptr : layout.region_at(thread.frame_registers.back());
  return code != nullptr && (code->is_anonymous() || is_runtimes_own_file(*code) || code->name.ends_with(".dll"));
}

// A thread that is about to clear space has its address in a general register. One that waits, exits or runs managed
// code clears nothing, and the stack of one that collects is full of addresses that it is done with.
std::vector<uint64_t> words_in_use(const std::vector<Thread>& threads, const Layout& layout) {
  std::vector<uint64_t> words;
  for (const Thread& thread : threads) {
    if (thread.is_in_libc_call || thread.is_exiting || runs_managed_code(thread, layout)) continue;
    const std::vector<uint64_t>& registers = thread.frame_registers.empty() ? thread.registers : thread.frame_registers;
    words.insert(words.end(), registers.begin(), registers.end());
  }
  return words;
}

}  // namespace

DotnetScan::DotnetScan(Memory& memory, const Layout& layout, const std::vector<Thread>& threads)
    : memory_(memory),
      layout_(layout),
      runtime_data_(globals_of_coreclr(layout.regions)),
      regions_(find_gc_heap(memory, runtime_data_).regions) {
  if (runtime_data_.empty()) return;
  DeadGcMemory dead = find_dead_gc_memory(memory, regions_, words_in_use(threads, layout));
  dead_memory_ = dead.certain | dead.doubtful | spare_jit_memory(memory, layout.blocks, runtime_data_);
  doubtful_gaps_ = std::move(dead.doubtful);
}

SpanSet DotnetScan::live_objects() const {
  SpanSet objects;
  for (const GcRegion& region : regions_) objects.append(region.objects);
  return objects - dead_memory_;
}

std::vector<uint64_t> DotnetScan::unaligned_pointers(const SpanSet& objects, const IsLost& is_lost) const {
  std::vector<uint64_t> lost;
  for (uint32_t number = 0; !objects.empty() && number < layout_.blocks.size(); ++number) {
    if (is_lost(number)) lost.push_back(layout_.blocks.start(number));
  }
  if (lost.empty()) return {};
  return find_unaligned_words(memory_, objects & (layout_.pages.anonymous | layout_.pages.swapped), lost);
}

SpanSet DotnetScan::lost_for_tracing(const IsLost& is_lost) const {
  std::vector<Span> found;
  SessionBlocks session(memory_);
  for (uint32_t number = 0; !runtime_data_.empty() && number < layout_.blocks.size(); ++number) {
    if (is_lost(number)) session.recognise(layout_.blocks[number], found);
  }
  return SpanSet(std::move(found));
}

}  // namespace tracelens::inspect
