#include "collector/inspect/dead_stacks.h"

#include "collector/inspect/reachability.h"
#include "collector/inspect/thread_descriptors.h"

namespace tracelens::inspect {
namespace {

bool holds_word(Memory& memory, const SpanSet& spans, uint64_t wanted) {
  bool is_found = false;
  memory.for_each(spans, [&](uint64_t /*address*/, std::span<const uint64_t> words) {
    // A return address may be signed, in its top bits.
    return !(is_found = std::ranges::find(words, wanted, without_tag) != words.end());
  });
  return is_found;
}

// On a fiber, the thread's own frames are only suspended. Its stack is elsewhere, or a local array of one of them.
void add_below_stack_pointer(Memory& memory, const Layout& layout, const Thread& thread, uint64_t fiber_end,
                             std::vector<Span>& dead) {
  const Region* region = layout.region_at(thread.stack_pointer);
  if (region == nullptr) return;
  const std::optional<Span> stack =
      region->name == "[stack]" ? region->span : ThreadDescriptor(memory, layout, thread.descriptor).stack;
  if (!stack || !stack->contains(thread.stack_pointer)) return;
  const Span above{thread.stack_pointer, stack->end};
  const SpanSet frames = layout.pages.anonymous.within(above) | layout.pages.swapped.within(above);
  if (fiber_end == 0 || !holds_word(memory, frames, fiber_end)) dead.push_back({stack->start, thread.stack_pointer});
}

void add_ended_threads(Memory& memory, const Layout& layout, const std::vector<Thread>& threads,
                       std::vector<Span>& dead, std::vector<uint64_t>& storage_tables) {
  std::vector<uint64_t> in_use;
  for (const Thread& thread : threads) in_use.insert(in_use.end(), {thread.descriptor, thread.stack_pointer});
  std::ranges::sort(in_use);
  const auto is_in_use = [&](Span stack) {
    const auto used = std::ranges::lower_bound(in_use, stack.start);
    return used != in_use.end() && *used < stack.end;
  };

  std::vector<ThreadDescriptor> ended;
  bool is_one_in_use = false;
  for (const uint64_t address : find_thread_descriptors(memory, layout)) {
    if (std::ranges::binary_search(in_use, address)) {
      is_one_in_use = is_one_in_use || ThreadDescriptor(memory, layout, address).stack.has_value();
      continue;
    }
    ThreadDescriptor descriptor(memory, layout, address);
    if (descriptor.stack && !is_in_use(*descriptor.stack)) ended.push_back(std::move(descriptor));
  }
  // With other threads about, a descriptor that is not in the cache may be of a thread that is yet to start.
  const bool none_is_starting = threads.size() == 1 && threads.front().is_exiting;
  const std::set<uint64_t> cached = find_cached_descriptors(memory, ended, is_one_in_use);
  for (const ThreadDescriptor& descriptor : ended) {
    storage_tables.push_back(descriptor.storage_table());
    if (cached.contains(descriptor.address) || (none_is_starting && descriptor.is_joined_or_detached())) {
      dead.push_back(*descriptor.stack);
      continue;
    }
    // The descriptor stays a root, as pthread_join can still fetch the thread's result from it.
    dead.push_back({descriptor.stack->start, descriptor.address});
    if (!none_is_starting) continue;
    for (const uint64_t argument : descriptor.places_of_argument(layout)) dead.push_back({argument, argument + kWord});
  }

  const uint64_t main_top = memory.has_main_thread_ended() ? memory.first_stack_pointer() : 0;
  if (const Region* main = layout.region_at(main_top); main != nullptr && !is_in_use(main->span)) {
    dead.push_back({main->span.start, main_top});
  }
}

}  // namespace

DeadStacks find_dead_stacks(Memory& memory, const Layout& layout, const std::vector<Thread>& threads,
                            uint64_t fiber_end) {
  std::vector<Span> dead;
  std::vector<uint64_t> storage_tables;
  for (const Thread& thread : threads) add_below_stack_pointer(memory, layout, thread, fiber_end, dead);
  add_ended_threads(memory, layout, threads, dead, storage_tables);
  return {SpanSet(std::move(dead)), std::move(storage_tables)};
}

}  // namespace tracelens::inspect
