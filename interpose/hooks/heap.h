// The three shapes that every heap function has. They are inlined into the hook, whose caller starts the stack.
#pragma once

#include "interpose/hooks/real.h"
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

inline protocol::Word word(const void* pointer) { return reinterpret_cast<uintptr_t>(pointer); }

// glibc's allocator never calls its own entry points, and is left unmarked so that a signal handler that interrupts
// it is still traced.
template <class Call>
[[gnu::always_inline]] inline auto call_allocator(Call call) {
  struct Mark {
    uint8_t step = inherited.allocator_is_foreign ? 1 : 0;
    Mark() { this_thread().in_allocator += step; }
    ~Mark() { this_thread().in_allocator -= step; }
  } const mark;
  return call();
}

[[gnu::always_inline]] inline bool is_watched(const void* block) {
  return !inherited.skips_unknown_frees || (FreeFilter::may_matter(block) && inherited.live.contains(block));
}

// For a block that skip_allocation() did not skip.
template <class Call>
[[gnu::always_inline]] inline void* allocate_unskipped(Function function, size_t size, HeapArguments arguments,
                                                       Call call) {
  void* block = call_allocator(call);
  if (!is_recorded(size) || this_thread().in_allocator != 0 || is_bootstrap_block(block)) return block;
  if (block != nullptr) {
    if (HookScope scope{unwind::caller_frame()}) scope.record_allocation(function, block, size);
  }
  if (inherited.describes_events) [[unlikely]] {
    describe_heap_event(unwind::caller_frame(), function, arguments, block);
  }
  return block;
}

template <class Call>
[[gnu::always_inline]] inline void* allocate(Function function, size_t size, HeapArguments arguments, Call call) {
  return skip_allocation(size) ? call_allocator(call) : allocate_unskipped(function, size, arguments, call);
}

[[gnu::always_inline]] inline bool is_called_by_loader() {
  return inherited.loader.contains(reinterpret_cast<uintptr_t>(__builtin_return_address(0)));
}

template <class Call>
[[gnu::always_inline]] inline void deallocate(Function function, void* block, Call call) {
  if (is_bootstrap_block(block)) return;
  if (block != nullptr && this_thread().in_allocator == 0) {
    if (is_called_by_loader()) [[unlikely]] {
      look_for_unload(unwind::caller_frame(), block);
    }
    if (is_watched(block)) {
      if (inherited.describes_events) [[unlikely]] {
        describe_heap_event(unwind::caller_frame(), function, {word(block)}, nullptr);
      }
      if (HookScope scope{unwind::caller_frame()}) scope.record_free(protocol::Kind::free, function, block);
    }
  }
  call_allocator(call);
}

// `call` may change `size` to what the block has become.
template <class Call>
[[gnu::always_inline]] inline void* reallocate(Function function, void* old, size_t& size, HeapArguments arguments,
                                               Call call) {
  if (this_thread().in_allocator != 0) return call();
  bool released = false;
  if (old != nullptr && is_watched(old)) {
    if (HookScope scope{unwind::caller_frame()})
      scope.record_free(protocol::Kind::release, function, old), released = true;
  }
  void* block = call_allocator(call);
  const bool recorded = block != nullptr && !skip_allocation(size) && is_recorded(size) && !is_bootstrap_block(block);
  if (recorded || released) {
    if (HookScope scope{unwind::caller_frame()}) {
      if (recorded) {
        scope.record_allocation(function, block, size);
      } else if (block != nullptr || size == 0) {
        scope.send(protocol::MessageType::realloc_freed, {});
      } else {
        inherited.live.add(old, false);
        scope.send(protocol::MessageType::realloc_failed, {});
      }
    }
    if (inherited.describes_events) [[unlikely]] {
      describe_heap_event(unwind::caller_frame(), function, arguments, block);
    }
  }
  return block;
}

}  // namespace tracelens
