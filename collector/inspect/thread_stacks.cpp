#include "collector/inspect/thread_stacks.h"

#include "collector/inspect/thread_descriptors.h"

namespace tracelens::inspect {
namespace {

// glibc maps a stack through no function that can be hooked. But with each it allocates a table of thread-local
// storage, which lives as long as the mapping, and whose stack passes through pthread_create.
std::optional<uint32_t> site_of_creator(const ThreadDescriptor& descriptor, const track::HeapTracker& heap) {
  using track::HeapTracker;
  constexpr uint64_t kTableHeaderBytes = 16;
  const std::optional<track::Block> table = heap.blocks().find(descriptor.storage_table() - kTableHeaderBytes);
  // The thread itself enlarges the table when many modules are loaded.
  if (!table || table->site == HeapTracker::kUnrecorded || (table->marks & track::Block::kResized) != 0)
    return std::nullopt;
  return table->site & ~HeapTracker::kRootBit;
}

}  // namespace

std::optional<std::vector<profile::ThreadStacks>> find_thread_stacks(Memory& memory, const Layout& layout,
                                                                     const track::HeapTracker& heap) {
  if (protocol::kThisCpu != protocol::Cpu::x86_64 || layout.glibc_data.empty()) return std::nullopt;
  std::map<std::optional<uint32_t>, profile::ThreadStacks> by_site;
  for (const uint64_t address : find_thread_descriptors(memory, layout)) {
    const ThreadDescriptor descriptor(memory, layout, address);
    if (!descriptor.stack) continue;
    const std::optional<uint32_t> site = site_of_creator(descriptor, heap);
    profile::ThreadStacks& stacks = by_site.try_emplace(site, profile::ThreadStacks{site}).first->second;
    ++stacks.count;
    stacks.mapped_bytes += descriptor.stack->bytes();
    stacks.resident_bytes += layout.pages.anonymous.within(*descriptor.stack).bytes();
  }
  std::vector<profile::ThreadStacks> rows;
  rows.reserve(by_site.size());
  for (const auto& [site, stacks] : by_site) rows.push_back(stacks);
  return rows;
}

}  // namespace tracelens::inspect
