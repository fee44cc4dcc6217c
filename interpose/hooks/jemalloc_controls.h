// The few commands of jemalloc's mallctl that hand out blocks or take them back.
#pragma once

#include <array>
#include <span>
#include <string_view>

#include "interpose/hooks/heap.h"

namespace tracelens::jemalloc {

enum class Effect : uint8_t { none, discards_arena, allocates_batch };

inline constexpr const char* kBatchCommand = "experimental.batch_alloc";

// What that command takes. jemalloc has no public header for it.
struct Batch {
  void** blocks;
  size_t count;
  size_t size;
  int flags;
};

inline Effect effect_of(std::string_view name) {
  if (name == kBatchCommand) return Effect::allocates_batch;
  const bool discards = name.starts_with("arena.") && (name.ends_with(".destroy") || name.ends_with(".reset"));
  return discards ? Effect::discards_arena : Effect::none;
}

// The numbers for a name differ between versions, so `look_up` asks jemalloc.
template <class LookUp>
Effect effect_of(std::span<const size_t> numbers, uintptr_t output, uintptr_t input, LookUp look_up) {
  const auto is = [&](const char* name) {
    std::array<size_t, 3> found{};
    size_t count = found.size();
    // Between the first and the last is an arena's index.
    return look_up(name, found.data(), &count) && found[0] == numbers.front() && found[count - 1] == numbers.back();
  };
  if (numbers.size() == 2 && input != 0 && is(kBatchCommand)) return Effect::allocates_batch;
  const bool may_discard = numbers.size() == 3 && output == 0 && input == 0;
  return may_discard && (is("arena.0.reset") || is("arena.0.destroy")) ? Effect::discards_arena : Effect::none;
}

// `output` and `input` are the command's. `call` returns its error number.
template <class Call>
[[gnu::always_inline]] inline void* run_control(Effect effect, uintptr_t output, uintptr_t input, Heap heap,
                                                Call call) {
  // The others do not count as the allocator's own work, since they may call the program back.
  void* error = effect == Effect::allocates_batch ? call_allocator(call, heap) : call();
  if (static_cast<int>(word(error)) != 0) return error;
  if (effect == Effect::discards_arena) {
    if (HookScope scope{unwind::caller_frame()}) scope.advise(protocol::Advice::arena_discarded);
  } else if (effect == Effect::allocates_batch) {
    const Batch& batch = *reinterpret_cast<const Batch*>(input);
    for (void* const& block : std::span(batch.blocks, *reinterpret_cast<const size_t*>(output))) {
      allocate(
          Function::mallocx, batch.size, {batch.size}, [&] { return block; }, Content::stale, heap);
    }
  }
  return error;
}

}  // namespace tracelens::jemalloc
