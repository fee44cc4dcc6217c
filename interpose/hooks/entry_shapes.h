// The code of a hook on one of an allocator's entry points, for each shape in protocol/allocator_entries.h.
#pragma once

#include <array>

#include "interpose/hooks/heap.h"
#include "interpose/hooks/jemalloc_controls.h"
#include "interpose/protocol/allocator_entries.h"

namespace tracelens::entry_shapes {

using allocator_entries::Shape;
using protocol::Word;

// All their arguments are words in registers, so one signature serves.
using Original = void*(Word, Word, Word, Word, Word, Word);
using Arguments = std::array<Word, 6>;

// What the code of a hook depends on. Many entries are alike in this, and share their code.
struct Signature {
  Function function;
  Shape shape;
  bool has_twin;
  int arguments;
  int block, count, size, alignment;  // Positions among the arguments, or -1.
  bool tells_size;
  Heap heap;
};

constexpr Signature signature_of(const allocator_entries::Entry& entry, Heap heap) {
  const auto find = [&](char kind) { return static_cast<int>(std::string_view(entry.arguments).find(kind)); };
  return {entry.function,
          entry.shape,
          entry.twin[0] != 0,
          static_cast<int>(std::string_view(entry.arguments).size()),
          find('p'),
          find('c'),
          find('n'),
          find('a'),
          entry.shape == Shape::tells_size || find('u') >= 0,
          heap};
}

template <Signature kSignature>
[[gnu::always_inline]] inline size_t size_in(const Arguments& arguments) {
  if constexpr (kSignature.size < 0) {
    return 0;
  } else if constexpr (kSignature.count < 0) {
    return arguments[kSignature.size];
  } else {
    size_t bytes = 0;
    return __builtin_mul_overflow(arguments[kSignature.count], arguments[kSignature.size], &bytes) ? SIZE_MAX : bytes;
  }
}

// As the standard function would have had them, under whose name the call is recorded.
template <Signature kSignature>
[[gnu::always_inline]] inline HeapArguments standard_arguments(const Arguments& arguments, size_t size) {
  if constexpr (kSignature.function == Function::calloc && kSignature.count >= 0) {
    return {arguments[kSignature.count], arguments[kSignature.size]};
  } else if constexpr (kSignature.function == Function::calloc) {
    return {1, size};
  } else if constexpr (kSignature.alignment >= 0) {
    return {arguments[kSignature.alignment], size};
  } else {
    return {size};
  }
}

[[gnu::always_inline]] inline void* call_with(Original* function, const Arguments& arguments) {
  return function(arguments[0], arguments[1], arguments[2], arguments[3], arguments[4], arguments[5]);
}

template <class Letter>
size_t bytes_of_text(const void* text) {
  size_t length = 0;
  while (static_cast<const Letter*>(text)[length] != 0) ++length;
  return (length + 1) * sizeof(Letter);
}

// A shared allocator calls its own entry points, for blocks that are not the program's concern.
[[gnu::always_inline]] inline bool is_called_by_allocator(Heap heap) {
  return heap == Heap::libc && inherited.allocator.contains(word(__builtin_return_address(0))) &&
         this_thread().in_allocator == 0;
}

// tcmalloc drops such a block as it starts.
[[gnu::noinline]] inline void* excuse(void* block) {
  if (HookScope scope{unwind::caller_frame()}) scope.advise(protocol::Advice::ignore_block, word(block));
  return block;
}

// mimalloc's visitor. An aligned block starts somewhere inside the space that it is told of.
template <Heap kHeap>
bool record_destroyed_block(const void* /*heap*/, const void* /*area*/, char* space, size_t bytes, void* /*unused*/) {
  for (size_t offset = 0; space != nullptr && offset < bytes; offset += sizeof(Word)) {
    if (!live_map(kHeap).contains(space + offset)) continue;
    const HeldBlock block(space + offset);
    if (HookScope scope{unwind::caller_frame()}) scope.record_free(protocol::Kind::free, Function::free, block, kHeap);
    break;
  }
  return true;
}

template <Signature kSignature>
[[gnu::always_inline]] inline void* run_allocation(Original* original, const Arguments& arguments) {
  constexpr Function kFunction = kSignature.function;
  constexpr Shape kShape = kSignature.shape;
  constexpr Heap kHeap = kSignature.heap;
  const auto call = [&] { return call_with(original, arguments); };
  const size_t size = size_in<kSignature>(arguments);
  const auto record_copy = [&](void* copy, size_t bytes) {
    return allocate(
        kFunction, bytes, {bytes}, [=] { return copy; }, Content::defined, kHeap);
  };
  if constexpr (kShape == Shape::allocates) {
    constexpr Content kContent = kFunction == Function::calloc ? Content::defined : Content::stale;
    void* block = allocate(kFunction, size, standard_arguments<kSignature>(arguments, size), call, kContent, kHeap);
    return is_called_by_allocator(kHeap) ? excuse(block) : block;
  } else if constexpr (kShape == Shape::allocates_into) {
    void* error = nullptr;
    allocate(
        kFunction, size, standard_arguments<kSignature>(arguments, size),
        [&] {
          error = call();
          return static_cast<int>(word(error)) == 0 ? *reinterpret_cast<void**>(arguments[0]) : nullptr;
        },
        Content::stale, kHeap);
    return error;
  } else if constexpr (kShape == Shape::copies_text_into) {
    void* error = call_allocator(call, kHeap);
    void* text = static_cast<int>(word(error)) == 0 ? *reinterpret_cast<void**>(arguments[0]) : nullptr;
    if (text != nullptr) record_copy(text, bytes_of_text<char>(text));
    return error;
  } else {
    void* text = call_allocator(call, kHeap);
    // realpath allocates only if it is given no buffer.
    if (text == nullptr || (kSignature.block >= 0 && arguments[kSignature.block] != 0)) return text;
    return record_copy(text, kShape == Shape::copies_text ? bytes_of_text<char>(text) : bytes_of_text<uint16_t>(text));
  }
}

template <Signature kSignature>
[[gnu::always_inline]] inline void* run_on_block(Original* original, Arguments arguments) {
  constexpr Function kFunction = kSignature.function;
  constexpr Shape kShape = kSignature.shape;
  constexpr Heap kHeap = kSignature.heap;
  const auto call = [&](void* same) {
    arguments[kSignature.block] = word(same);
    return call_with(original, arguments);
  };
  void* block = reinterpret_cast<void*>(arguments[kSignature.block]);
  size_t size = size_in<kSignature>(arguments);
  void* result = nullptr;
  if constexpr (kShape == Shape::frees) {
    if (is_called_by_allocator(kHeap) && !inherited.live.contains(block)) return call(block);
    deallocate(kFunction, block, call, kHeap);
  } else if constexpr (kShape == Shape::moves) {
    return reallocate(kFunction, block, size, {0, size}, call, kHeap);
  } else if constexpr (kShape == Shape::moves_or_frees) {
    return reallocate(
        kFunction, block, size, {0, size},
        [&](void* same) {
          void* moved = call(same);
          if (moved == nullptr) size = 0;
          return moved;
        },
        kHeap);
  } else if constexpr (kShape == Shape::moves_in_variable) {
    if (block == nullptr) return call(block);
    void** variable = static_cast<void**>(block);
    reallocate(
        kFunction, *variable, size, {0, size},
        [&](void* /*same*/) {
          result = call(variable);
          return static_cast<int>(word(result)) == 0 ? *variable : nullptr;
        },
        kHeap);
  } else {
    // xallocx returns the block's size, which is less than was asked for if it could not grow.
    note_use_of_slack();
    reallocate(
        kFunction, block, size, {0, size},
        [&](void* same) {
          result = call(same);
          return word(result) >= size ? same : nullptr;
        },
        kHeap);
  }
  return result;
}

// `helper` is the entry that Entry::helper names.
template <Signature kSignature>
[[gnu::always_inline]] inline void* run(Original* original, [[maybe_unused]] Original* helper,
                                        const Arguments& arguments) {
  constexpr Shape kShape = kSignature.shape;
  if constexpr (kSignature.tells_size) note_use_of_slack();
  if constexpr (kShape < Shape::frees) {
    return run_allocation<kSignature>(original, arguments);
  } else if constexpr (kShape < Shape::tells_size) {
    return run_on_block<kSignature>(original, arguments);
  } else if constexpr (kShape == Shape::controls) {
    return jemalloc::run_control(jemalloc::effect_of(reinterpret_cast<const char*>(arguments[0])), arguments[1],
                                 arguments[3], kSignature.heap, [&] { return call_with(original, arguments); });
  } else if constexpr (kShape == Shape::controls_by_number) {
    const std::span numbers(reinterpret_cast<const size_t*>(arguments[0]), arguments[1]);
    const jemalloc::Effect effect =
        jemalloc::effect_of(numbers, arguments[2], arguments[4], [&](const char* name, size_t* found, size_t* count) {
          return helper != nullptr &&
                 static_cast<int>(word(call_with(helper, {word(name), word(found), word(count)}))) == 0;
        });
    return jemalloc::run_control(effect, arguments[2], arguments[4], kSignature.heap,
                                 [&] { return call_with(original, arguments); });
  } else {
    if constexpr (kShape == Shape::destroys_heap) {
      const auto visitor = reinterpret_cast<Word>(record_destroyed_block<kSignature.heap>);
      if (helper != nullptr && arguments[0] != 0) {
        call_allocator([&] { call_with(helper, {arguments[0], 1, visitor}); }, kSignature.heap);
      }
    }
    return call_allocator([&] { return call_with(original, arguments); }, kSignature.heap);
  }
}

// An exception would skip our bookkeeping, so the form that throws is kept for when its twin has failed.
template <Signature kSignature>
[[gnu::always_inline]] inline void* run_with_twin(Original* original, Original* twin, const Arguments& arguments) {
  void* block = twin != nullptr ? run<kSignature>(twin, nullptr, arguments) : nullptr;
  return block != nullptr ? block : call_with(original, arguments);
}

// Registers that are no arguments may hold old addresses, which must not be saved on the stack.
template <Signature kSignature>
[[gnu::always_inline]] inline Arguments only_arguments(Word a, Word b, Word c, Word d, Word e, Word f) {
  constexpr int kCount = kSignature.arguments;
  return {a, kCount > 1 ? b : 0, kCount > 2 ? c : 0, kCount > 3 ? d : 0, kCount > 4 ? e : 0, kCount > 5 ? f : 0};
}

}  // namespace tracelens::entry_shapes
