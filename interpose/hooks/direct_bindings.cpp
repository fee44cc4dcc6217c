// Exporting these hooks would change programs: one that finds `mallocx` concludes that it has jemalloc, and a plug-in's
// own `operator new` would lose to ours. So they are put in place of an allocator's definitions, where it has them.
#include <array>
#include <utility>

#include "interpose/hooks/allocator_entries.h"
#include "interpose/hooks/heap.h"
#include "interpose/hooks/hooks.h"

namespace tracelens {
namespace {

using allocator_entries::kEntries;
using allocator_entries::Shape;
using protocol::Word;

constexpr size_t kEntryCount = std::size(kEntries);

// All their arguments are words in registers, so one signature serves.
using Original = void*(Word, Word, Word, Word, Word, Word);
using Arguments = std::array<Word, 6>;
struct Originals {
  Original* own;
  Original* twin;
};
Originals originals[kEntryCount];

constexpr size_t number_of(std::string_view name) {
  size_t number = 0;
  while (name != kEntries[number].name) ++number;
  return number;
}

// What the code of a hook depends on. Many entries are alike in this, and share their code.
struct Signature {
  Function function;
  Shape shape;
  bool has_twin;
  int arguments;
  int block, count, size, alignment;  // Positions among the arguments, or -1.
};

constexpr Signature signature_of(const allocator_entries::Entry& entry) {
  const auto find = [&](char kind) { return static_cast<int>(std::string_view(entry.arguments).find(kind)); };
  return {entry.function, entry.shape, entry.twin[0] != 0, static_cast<int>(std::string_view(entry.arguments).size()),
          find('p'),      find('c'),   find('n'),          find('a')};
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

// An allocator calls its own entry points, for blocks that are not the program's concern.
[[gnu::always_inline]] inline bool is_called_by_allocator() {
  return inherited.allocator.contains(word(__builtin_return_address(0))) && this_thread().in_allocator == 0;
}

// tcmalloc drops such a block as it starts.
void* excuse(void* block) {
  if (HookScope scope{unwind::caller_frame()}) scope.advise(protocol::Advice::ignore_block, word(block));
  return block;
}

// mimalloc's visitor. An aligned block starts somewhere inside the space that it is told of.
bool record_destroyed_block(const void* /*heap*/, const void* /*area*/, char* space, size_t bytes, void* /*unused*/) {
  for (size_t offset = 0; space != nullptr && offset < bytes; offset += sizeof(Word)) {
    if (!inherited.live.contains(space + offset)) continue;
    const HeldBlock block(space + offset);
    if (HookScope scope{unwind::caller_frame()}) scope.record_free(protocol::Kind::free, Function::free, block);
    break;
  }
  return true;
}

template <Signature kSignature>
[[gnu::always_inline]] inline void* run_allocation(Original* original, const Arguments& arguments) {
  constexpr Function kFunction = kSignature.function;
  constexpr Shape kShape = kSignature.shape;
  const auto call = [&] { return call_with(original, arguments); };
  const size_t size = size_in<kSignature>(arguments);
  const auto record_copy = [&](void* copy, size_t bytes) {
    return allocate(
        kFunction, bytes, {bytes}, [=] { return copy; }, Content::defined);
  };
  if constexpr (kShape == Shape::allocates) {
    constexpr Content kContent = kFunction == Function::calloc ? Content::defined : Content::stale;
    void* block = allocate(kFunction, size, standard_arguments<kSignature>(arguments, size), call, kContent);
    return is_called_by_allocator() ? excuse(block) : block;
  } else if constexpr (kShape == Shape::allocates_into) {
    void* error = nullptr;
    allocate(kFunction, size, standard_arguments<kSignature>(arguments, size), [&] {
      error = call();
      return static_cast<int>(word(error)) == 0 ? *reinterpret_cast<void**>(arguments[0]) : nullptr;
    });
    return error;
  } else if constexpr (kShape == Shape::copies_text_into) {
    void* error = call_allocator(call);
    void* text = static_cast<int>(word(error)) == 0 ? *reinterpret_cast<void**>(arguments[0]) : nullptr;
    if (text != nullptr) record_copy(text, bytes_of_text<char>(text));
    return error;
  } else {
    void* text = call_allocator(call);
    // realpath allocates only if it is given no buffer.
    if (text == nullptr || (kSignature.block >= 0 && arguments[kSignature.block] != 0)) return text;
    return record_copy(text, kShape == Shape::copies_text ? bytes_of_text<char>(text) : bytes_of_text<uint16_t>(text));
  }
}

template <Signature kSignature>
[[gnu::always_inline]] inline void* run_on_block(Original* original, Arguments arguments) {
  constexpr Function kFunction = kSignature.function;
  constexpr Shape kShape = kSignature.shape;
  const auto call = [&](void* same) {
    arguments[kSignature.block] = word(same);
    return call_with(original, arguments);
  };
  void* block = reinterpret_cast<void*>(arguments[kSignature.block]);
  size_t size = size_in<kSignature>(arguments);
  void* result = nullptr;
  if constexpr (kShape == Shape::frees) {
    if (is_called_by_allocator() && !inherited.live.contains(block)) return call(block);
    deallocate(kFunction, block, call);
  } else if constexpr (kShape == Shape::moves) {
    return reallocate(kFunction, block, size, {0, size}, call);
  } else if constexpr (kShape == Shape::moves_or_frees) {
    return reallocate(kFunction, block, size, {0, size}, [&](void* same) {
      void* moved = call(same);
      if (moved == nullptr) size = 0;
      return moved;
    });
  } else if constexpr (kShape == Shape::moves_in_variable) {
    if (block == nullptr) return call(block);
    void** variable = static_cast<void**>(block);
    reallocate(kFunction, *variable, size, {0, size}, [&](void* /*same*/) {
      result = call(variable);
      return static_cast<int>(word(result)) == 0 ? *variable : nullptr;
    });
  } else {
    // xallocx returns the block's size, which is less than was asked for if it could not grow.
    note_use_of_slack();
    reallocate(kFunction, block, size, {0, size}, [&](void* same) {
      result = call(same);
      return word(result) >= size ? same : nullptr;
    });
  }
  return result;
}

template <Signature kSignature>
[[gnu::always_inline]] inline void* run(Original* original, const Arguments& arguments) {
  constexpr Shape kShape = kSignature.shape;
  if constexpr (kShape < Shape::frees) {
    return run_allocation<kSignature>(original, arguments);
  } else if constexpr (kShape < Shape::tells_size) {
    return run_on_block<kSignature>(original, arguments);
  } else {
    if constexpr (kShape == Shape::tells_size) note_use_of_slack();
    if constexpr (kShape == Shape::destroys_heap) {
      constexpr size_t kVisit = number_of("mi_heap_visit_blocks");
      if (Original* visit = originals[kVisit].own; visit != nullptr && arguments[0] != 0) {
        call_allocator([&] { call_with(visit, {arguments[0], 1, reinterpret_cast<Word>(record_destroyed_block)}); });
      }
    }
    return call_allocator([&] { return call_with(original, arguments); });
  }
}

// The last argument is where a hook can add it and still get here by a jump.
template <Signature kSignature>
[[gnu::noinline]] void* shared_hook(Word a, Word b, Word c, Word d, Word e, const Originals* entry) {
  // Registers that are no arguments may hold old addresses, which must not be saved on the stack.
  constexpr int kCount = kSignature.arguments;
  const Arguments arguments{a, kCount > 1 ? b : 0, kCount > 2 ? c : 0, kCount > 3 ? d : 0, kCount > 4 ? e : 0};
  if constexpr (kSignature.has_twin) {
    // An exception would skip our bookkeeping, so the form that throws is kept for when its twin has failed.
    void* block = entry->twin != nullptr ? run<kSignature>(entry->twin, arguments) : nullptr;
    return block != nullptr ? block : call_with(entry->own, arguments);
  } else {
    return run<kSignature>(entry->own, arguments);
  }
}

template <size_t kNumber>
void* hook(Word a, Word b, Word c, Word d, Word e, Word f) {
  constexpr Signature kSignature = signature_of(kEntries[kNumber]);
  if constexpr (kSignature.arguments == Arguments().size()) {
    return run<kSignature>(originals[kNumber].own, {a, b, c, d, e, f});
  } else {
    return shared_hook<kSignature>(a, b, c, d, e, &originals[kNumber]);
  }
}

template <size_t... kNumbers>
void hook_allocator_entries(std::index_sequence<kNumbers...> /*unused*/) {
  static constexpr Original* kHooks[] = {hook<kNumbers>...};
  static platform::Redirection redirections[kEntryCount];
  for (size_t number = 0; number < kEntryCount; ++number) {
    void* own = platform::redirect_definition(inherited.allocator, kEntries[number].name, nullptr);
    originals[number].own = reinterpret_cast<Original*>(own);
  }
  size_t count = 0;
  for (size_t number = 0; number < kEntryCount; ++number) {
    const allocator_entries::Entry& entry = kEntries[number];
    if (originals[number].own == nullptr || entry.shape == Shape::not_hooked) continue;
    if (entry.twin[0] != 0) originals[number].twin = originals[number_of(entry.twin)].own;
    const auto* to = reinterpret_cast<const void*>(kHooks[number]);
    redirections[count++] = {platform::redirect_definition(inherited.allocator, entry.name, to), to, entry.name};
  }
  if (count > 0) platform::redirect_references(redirections, count);
}

// An RTLD_DEEPBIND plug-in finds libc's definitions before ours. With another interposer between us and libc, its
// RTLD_NEXT would lead back to us, so such a function is left alone.
void hook_libc_definitions() {
  const platform::Module libc = platform::libc_module();
#define TRACELENS_ROW(name, ...) Function::name,
  for (const Function function : {TRACELENS_HEAP_FUNCTIONS(TRACELENS_ROW) Function::getpid}) {
#undef TRACELENS_ROW
    const char* name = protocol::info(function).name;
    if (libc.contains(word(real_functions[protocol::index(function)]))) {
      platform::redirect_definition(libc, name, platform::redirect_definition(inherited.tracer, name, nullptr));
    }
  }
}

}  // namespace

void hook_direct_bindings() {
  start_clearing_stale_addresses();
  find_programs_own_heap_functions();
  if (!inherited.allocator_is_foreign) {
    hook_libc_definitions();
  } else if (inherited.allocator.start != inherited.libc.start) {
    hook_allocator_entries(std::make_index_sequence<kEntryCount>());
  }
}

}  // namespace tracelens
