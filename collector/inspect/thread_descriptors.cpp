#include "collector/inspect/thread_descriptors.h"

namespace tracelens::inspect {
namespace {

constexpr size_t kDescriptorWords = 288;
// After a header whose size is fixed by the ABI come the links of a circular list, and then the thread's id.
constexpr size_t kNextWord = 88;
constexpr size_t kPreviousWord = 89;
constexpr size_t kThreadIdWord = 90;

// Where the mapping that holds a stack starts. Before glibc 2.42, the guard below a stack is a region of its own.
uint64_t lowest_stack_start(const Layout& layout, const Region* region) {
  if (region == layout.regions.data()) return region->span.start;
  const Region& below = region[-1];
  return !below.is_accessible && below.span.end == region->span.start ? below.span.start : region->span.start;
}

}  // namespace

// Both glibc and musl keep the stack's start and size one after the other. In the main thread's descriptor, other pairs
// of words can add up to a span that holds it, but that span does not lie within one mapping.
ThreadDescriptor::ThreadDescriptor(Memory& memory, const Layout& layout, uint64_t address)
    : address(address), words(memory.words(address, kDescriptorWords)) {
  constexpr uint64_t kMostAbove = uint64_t{1} << 20;
  constexpr uint64_t kSmallestStack = 8192;
  const Region* region = layout.region_at(address);
  if (region == nullptr) return;
  const uint64_t lowest = lowest_stack_start(layout, region);
  for (size_t at = 0; at + 1 < words.size(); ++at) {
    const Span span{words[at], words[at] + words[at + 1]};
    const bool fits = span.start >= lowest && span.end <= region->span.end && span.bytes() >= kSmallestStack;
    if (!fits || !span.contains(address) || span.end - address > kMostAbove) continue;
    if (!stack || span.start > stack->start) stack = span;
  }
}

// Up to glibc 2.42, a join sets the id to -1, and a detached thread is its own joiner.
bool ThreadDescriptor::is_joined_or_detached() const {
  return static_cast<int32_t>(words[kThreadIdWord]) == -1 ||
         std::find(words.begin() + kThreadIdWord, words.end(), address) != words.end();
}

std::vector<uint64_t> ThreadDescriptor::places_of_argument(const Layout& layout) const {
  std::vector<uint64_t> places;
  for (size_t at = 1; at < words.size(); ++at) {
    const Region* code = layout.region_at(words[at - 1]);
    if (code != nullptr && code->is_executable && !code->is_writable) places.push_back(address + at * kWord);
  }
  return places;
}

// A stack's top is the end of a run of touched pages, as the next stack starts with a guard or with unused space. The
// guard cannot be relied on: a program may ask for none, and from glibc 2.42 the memory map does not show it.
std::vector<uint64_t> find_thread_descriptors(Memory& memory, const Layout& layout) {
  constexpr uint64_t kTopBytes = 8192;
  constexpr uint64_t kAlignment = 64;
  const SpanSet unexplained =
      layout.pages.anonymous - layout.mapped - layout.allocator - layout.tracer - layout.tracer_module;
  SpanSet tops;
  for (const Region& region : layout.regions) {
    if (!region.is_anonymous() || !region.is_writable) continue;
    for (const Span run : layout.blocks.cut_from(unexplained.within(region.span), kTopBytes)) {
      tops.append({std::max(run.start, run.end - kTopBytes) / kAlignment * kAlignment, run.end});
    }
  }
  // On x86-64 a descriptor's first and third words point to itself.
  std::vector<uint64_t> descriptors;
  memory.for_each(tops, [&](uint64_t address, std::span<const uint64_t> words) {
    for (size_t at = 0; at + 2 < words.size(); at += kAlignment / kWord) {
      if (words[at] == address + at * kWord && words[at + 2] == words[at]) descriptors.push_back(words[at]);
    }
    return true;
  });
  return descriptors;
}

// glibc has two lists of its stacks: those in use, and the cache. From 2.34, the cache's head is followed by the sum of
// its stacks' sizes. Before that, it is the list with no live thread, if the other is known to have one.
std::set<uint64_t> find_cached_descriptors(Memory& memory, const std::vector<ThreadDescriptor>& ended,
                                           bool is_one_in_use) {
  std::map<uint64_t, const ThreadDescriptor*> by_link;
  for (const ThreadDescriptor& descriptor : ended) by_link[descriptor.address + kNextWord * kWord] = &descriptor;
  for (const auto& [first_link, first] : by_link) {
    const uint64_t head = first->words[kPreviousWord];
    if (by_link.contains(head)) continue;
    std::set<uint64_t> members;
    uint64_t bytes = 0;
    bool is_other_list = is_one_in_use;
    uint64_t link = first_link;
    for (auto next = by_link.find(link); next != by_link.end(); next = by_link.find(link)) {
      if (!members.insert(next->second->address).second) break;
      bytes += next->second->stack->bytes();
      is_other_list &= next->second->is_joined_or_detached();
      link = next->second->words[kNextWord];
    }
    if (link == head && (is_other_list || memory.words(head + 2 * kWord, 1).front() == bytes)) return members;
  }
  return {};
}

}  // namespace tracelens::inspect
