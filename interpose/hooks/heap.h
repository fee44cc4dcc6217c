// The three shapes that every heap function has. They are inlined into the hook, whose caller starts the stack.
#pragma once

#include "interpose/hooks/real.h"
#include "interpose/hooks/stale_addresses.h"
#include "interpose/record/hook_scope.h"
#include "interpose/record/sampler.h"

namespace tracelens {

// As the program passed them, for --log and --events.
struct HeapArguments {
  protocol::Word values[3];
};

void describe_heap_event(const unwind::Cursor& caller, Function function, const HeapArguments& arguments,
                         const void* result);
void look_for_unload(const unwind::Cursor& caller, const void* block);
void watch_calloc_by_loader(const void* block, size_t bytes);

// Takes the loader's lock, so it is best done at the start. If not, the first hook that needs to know does it.
void find_programs_own_heap_functions();

void announce_use_of_slack();
// The program has asked how much room a block has, or would have.
[[gnu::always_inline]] inline void note_use_of_slack() {
  if (!standing_advice.slack_is_used.load(std::memory_order_relaxed) && this_thread().in_allocator == 0) [[unlikely]] {
    announce_use_of_slack();
  }
}

inline protocol::Word word(const void* pointer) { return reinterpret_cast<uintptr_t>(pointer); }

// glibc's allocator never calls its own entry points, and is left unmarked so that a signal handler that interrupts
// it is still traced.
template <class Call>
[[gnu::always_inline]] inline auto call_allocator(Call call, Heap heap = Heap::libc) {
  struct Mark {
    uint8_t step;
    explicit Mark(bool is_foreign) : step(is_foreign ? 1 : 0) { this_thread().in_allocator += step; }
    ~Mark() { this_thread().in_allocator -= step; }
  } const mark(heap == Heap::other || inherited.allocator_reaches_hooks);
  return call();
}

[[gnu::always_inline]] inline bool is_watched(const void* block, Heap heap = Heap::libc) {
  // Under a sanitizer, the library is dormant before it has joined and made the map.
  return !inherited.skips_unknown_frees ||
         (FreeFilter::may_matter(block) && live_map(heap).address() != 0 && live_map(heap).contains(block));
}

// What a new block holds: whatever was there before, or what the allocator has put in it.
enum class Content : bool { stale, defined };

// A block whose size the allocator does not know is cleared like one of a heap whose slack is unknown.
[[gnu::always_inline]] inline Heap heap_for_clearing(Function function, Heap heap) {
  return function == Function::malloc || !inherited.allocator_is_foreign || knows_slack(function) ? heap : Heap::other;
}

// For a block that skip_allocation() did not skip.
template <class Call>
[[gnu::always_inline]] inline void* allocate_unskipped(Function function, size_t size, HeapArguments arguments,
                                                       Call call, Content content = Content::stale,
                                                       Heap heap = Heap::libc, Tracing tracing = Tracing::any) {
  const bool is_plain = tracing == Tracing::plain;
  const HeldBlock block(is_plain ? call() : call_allocator(call, heap));
  if ((!is_plain && !is_recorded(size)) || this_thread().in_allocator != 0 || is_bootstrap_block(block)) return block;
  if (block != nullptr) {
    if (HookScope scope{unwind::caller_frame()}) scope.record_allocation(function, block, size, heap, tracing);
    if (content == Content::stale) clear_stale_addresses(block, 0, size, heap_for_clearing(function, heap));
  }
  if (!is_plain && inherited.describes_events) [[unlikely]] {
    describe_heap_event(unwind::caller_frame(), function, arguments, block);
  }
  return block;
}

template <class Call>
[[gnu::always_inline]] inline void* allocate(Function function, size_t size, HeapArguments arguments, Call call,
                                             Content content = Content::stale, Heap heap = Heap::libc) {
  return skip_allocation(size) ? call_allocator(call, heap)
                               : allocate_unskipped(function, size, arguments, call, content, heap);
}

[[gnu::always_inline]] inline bool is_called_by_loader() {
  return inherited.loader.contains(reinterpret_cast<uintptr_t>(__builtin_return_address(0)));
}

// `call` takes the block as its argument, as it does below, so that it need not keep a copy of the address.
template <class Call>
[[gnu::always_inline]] inline void deallocate(Function function, void* given, Call call, Heap heap = Heap::libc) {
  if (is_bootstrap_block(given)) return free_bootstrap_block();
  if (given != nullptr && this_thread().in_allocator == 0) {
    const HeldBlock block(given);
    if (is_called_by_loader()) [[unlikely]] {
      look_for_unload(unwind::caller_frame(), block);
    }
    if (is_watched(block, heap)) {
      if (inherited.describes_events) [[unlikely]] {
        describe_heap_event(unwind::caller_frame(), function, {block.address()}, nullptr);
      }
      if (HookScope scope{unwind::caller_frame()}) scope.record_free(protocol::Kind::free, function, block, heap);
    }
    given = block;
  }
  call_allocator([&] { call(given); }, heap);
}

// `call` may change `size` to what the block has become. The first of `arguments` is filled in here.
template <class Call>
[[gnu::always_inline]] inline void* reallocate(Function function, void* given, size_t& size, HeapArguments arguments,
                                               Call call, Heap heap = Heap::libc) {
  if (this_thread().in_allocator != 0) return call(given);
  const HeldBlock old(given);
  bool released = false;
  size_t copied_bytes = old != nullptr ? SIZE_MAX : 0;
  if (old != nullptr && is_watched(old, heap)) {
    bool is_live = false;
    if (HookScope scope{unwind::caller_frame()}) {
      is_live = scope.record_free(protocol::Kind::release, function, old, heap);
      released = true;
    }
    if (is_live && heap == Heap::libc && size > 0)
      copied_bytes = call_allocator([&] { return bytes_kept_by_realloc(old); });
  }
  const HeldBlock block(call_allocator([&] { return call(static_cast<void*>(old)); }, heap));
  const bool recorded = block != nullptr && !skip_allocation(size) && is_recorded(size) && !is_bootstrap_block(block);
  if (recorded || released) {
    if (HookScope scope{unwind::caller_frame()}) {
      if (recorded) {
        scope.record_allocation(function, block, size, heap);
      } else if (block != nullptr || size == 0) {
        scope.send(protocol::MessageType::realloc_freed, {});
      } else {
        live_map(heap).add(old, SIZE_MAX, false);
        scope.send(protocol::MessageType::realloc_failed, {});
      }
    }
    // A block that has moved has new slack, even if it has shrunk.
    if (recorded && copied_bytes != SIZE_MAX && (copied_bytes < size || block.address() != old.address()))
      clear_stale_addresses(block, copied_bytes < size ? copied_bytes : size, size, heap);
    if (inherited.describes_events) [[unlikely]] {
      describe_heap_event(unwind::caller_frame(), function, {old.address(), arguments.values[1], arguments.values[2]},
                          block);
    }
  }
  return block;
}

}  // namespace tracelens
