#include "collector/inspect/dead_stacks.h"

#include "collector/inspect/reachability.h"

namespace tracelens::inspect {
namespace {

constexpr size_t kDescriptorWords = 288;

const Region* region_at(const Layout& layout, uint64_t address) {
  const auto region =
      std::ranges::upper_bound(layout.regions, address, {}, [](const Region& each) { return each.span.end; });
  return region != layout.regions.end() && region->span.contains(address) ? &*region : nullptr;
}

// Both glibc and musl keep a thread's descriptor near the top of its stack, and in it the stack's start and size, one
// after the other. Where they are in it differs from release to release.
std::optional<Span> stack_of(uint64_t descriptor, std::span<const uint64_t> words) {
  constexpr uint64_t kMostAbove = uint64_t{1} << 20;
  constexpr uint64_t kSmallestStack = 8192;
  std::optional<Span> stack;
  for (size_t at = 0; at + 1 < words.size(); ++at) {
    const Span span{words[at], words[at] + words[at + 1]};
    if (span.start == 0 || !span.contains(descriptor) || span.end - descriptor > kMostAbove ||
        span.bytes() < kSmallestStack)
      continue;
    if (!stack || span.start > stack->start) stack = span;
  }
  return stack;
}

bool holds_word(Memory& memory, const SpanSet& spans, uint64_t wanted) {
  bool is_found = false;
  memory.for_each(spans, [&](uint64_t /*address*/, std::span<const uint64_t> words) {
    // A return address may be signed, in its top bits.
    return !(is_found = std::ranges::find(words, wanted, without_tag) != words.end());
  });
  return is_found;
}

// On a fiber, the thread's own frames are only suspended. Its stack is elsewhere, or a local array of one of them.
void add_below_stack_pointer(Memory& memory, const Layout& layout, const protocol::StoppedThread& thread,
                             uint64_t fiber_end, std::vector<Span>& dead) {
  const Region* region = region_at(layout, thread.stack_pointer);
  if (region == nullptr) return;
  const std::optional<Span> stack =
      region->name == "[stack]" ? region->span
                                : stack_of(thread.descriptor, memory.words(thread.descriptor, kDescriptorWords));
  if (!stack || !stack->contains(thread.stack_pointer)) return;
  const Span above{thread.stack_pointer, stack->end};
  const SpanSet frames = layout.pages.anonymous.within(above) | layout.pages.swapped.within(above);
  if (fiber_end == 0 || !holds_word(memory, frames, fiber_end)) dead.push_back({stack->start, thread.stack_pointer});
}

// On x86-64 a descriptor is aligned, and its first and third words point to itself.
std::vector<uint64_t> find_descriptors(Memory& memory, const SpanSet& spans) {
  constexpr size_t kAlignmentWords = 8;
  std::vector<uint64_t> descriptors;
  memory.for_each(spans, [&](uint64_t address, std::span<const uint64_t> words) {
    for (size_t at = 0; at + 2 < words.size(); at += kAlignmentWords) {
      if (words[at] == address + at * sizeof address && words[at + 2] == words[at]) descriptors.push_back(words[at]);
    }
    return true;
  });
  return descriptors;
}

SpanSet touched_pages_above_guards(const Layout& layout) {
  constexpr uint64_t kMostTouched = uint64_t{64} << 20;
  const SpanSet unexplained =
      (layout.pages.anonymous | layout.pages.swapped) - layout.mapped - layout.allocator - layout.tracer;
  SpanSet pages;
  for (size_t at = 1; at < layout.regions.size(); ++at) {
    const Region& guard = layout.regions[at - 1];
    const Region& region = layout.regions[at];
    if (guard.is_accessible || guard.span.end != region.span.start || !region.is_anonymous()) continue;
    const SpanSet touched = unexplained.within(region.span);
    if (touched.bytes() > kMostTouched) continue;
    for (const Span span : touched) pages.append(span);
  }
  return pages;
}

// The descriptor itself stays a root: it holds the thread's result, and storage that glibc will use again.
void add_ended_threads(Memory& memory, const Layout& layout, const std::vector<protocol::StoppedThread>& threads,
                       std::vector<Span>& dead) {
  std::vector<uint64_t> in_use;
  for (const protocol::StoppedThread& thread : threads)
    in_use.insert(in_use.end(), {thread.descriptor, thread.stack_pointer});
  std::ranges::sort(in_use);
  for (const uint64_t descriptor : find_descriptors(memory, touched_pages_above_guards(layout))) {
    const std::vector<uint64_t> words = memory.words(descriptor, kDescriptorWords);
    const std::optional<Span> stack = stack_of(descriptor, words);
    if (!stack) continue;
    if (const auto used = std::ranges::lower_bound(in_use, stack->start); used != in_use.end() && *used < stack->end)
      continue;
    dead.push_back({stack->start, descriptor});
    // The thread's argument follows its function. With other threads about, this may be one that is yet to start.
    for (size_t at = 1; threads.size() == 1 && threads.front().round == 0 && at < words.size(); ++at) {
      const Region* code = region_at(layout, words[at - 1]);
      const uint64_t address = descriptor + at * sizeof descriptor;
      if (code != nullptr && code->is_executable && !code->is_writable)
        dead.push_back({address, address + sizeof address});
    }
  }
}

}  // namespace

SpanSet find_dead_stacks(Memory& memory, const Layout& layout, const std::vector<protocol::StoppedThread>& threads,
                         uint64_t fiber_end) {
  std::vector<Span> dead;
  for (const protocol::StoppedThread& thread : threads)
    add_below_stack_pointer(memory, layout, thread, fiber_end, dead);
  add_ended_threads(memory, layout, threads, dead);
  return SpanSet(std::move(dead));
}

}  // namespace tracelens::inspect
