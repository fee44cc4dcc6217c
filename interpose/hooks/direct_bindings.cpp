// Exporting these hooks would change programs: one that finds `mallocx` concludes that it has jemalloc, and a plug-in's
// own `operator new` would lose to ours. So they are put in place of an allocator's definitions, where it has them.
#include <utility>

#include "interpose/hooks/heap.h"
#include "interpose/hooks/hooks.h"

namespace tracelens {
namespace {

using protocol::Word;

enum class Shape : uint8_t { allocates, allocates_array, throws, frees, moves, resizes };

struct Entry {
  const char* name;
  Function function;
  Shape shape;
  const char* nothrow_twin = nullptr;
};

// clang-format off
constexpr Entry kEntries[] = {
    {"_ZnwmRKSt9nothrow_t",                 Function::operator_new,    Shape::allocates},
    {"_ZnamRKSt9nothrow_t",                 Function::operator_new,    Shape::allocates},
    {"_ZnwmSt11align_val_tRKSt9nothrow_t",  Function::operator_new,    Shape::allocates},
    {"_ZnamSt11align_val_tRKSt9nothrow_t",  Function::operator_new,    Shape::allocates},
    {"_Znwm",                               Function::operator_new,    Shape::throws, "_ZnwmRKSt9nothrow_t"},
    {"_Znam",                               Function::operator_new,    Shape::throws, "_ZnamRKSt9nothrow_t"},
    {"_ZnwmSt11align_val_t",                Function::operator_new,    Shape::throws, "_ZnwmSt11align_val_tRKSt9nothrow_t"},
    {"_ZnamSt11align_val_t",                Function::operator_new,    Shape::throws, "_ZnamSt11align_val_tRKSt9nothrow_t"},
    {"_ZdlPv",                              Function::operator_delete, Shape::frees},
    {"_ZdaPv",                              Function::operator_delete, Shape::frees},
    {"_ZdlPvm",                             Function::operator_delete, Shape::frees},
    {"_ZdaPvm",                             Function::operator_delete, Shape::frees},
    {"_ZdlPvRKSt9nothrow_t",                Function::operator_delete, Shape::frees},
    {"_ZdaPvRKSt9nothrow_t",                Function::operator_delete, Shape::frees},
    {"_ZdlPvSt11align_val_t",               Function::operator_delete, Shape::frees},
    {"_ZdaPvSt11align_val_t",               Function::operator_delete, Shape::frees},
    {"_ZdlPvmSt11align_val_t",              Function::operator_delete, Shape::frees},
    {"_ZdaPvmSt11align_val_t",              Function::operator_delete, Shape::frees},
    {"_ZdlPvSt11align_val_tRKSt9nothrow_t", Function::operator_delete, Shape::frees},
    {"_ZdaPvSt11align_val_tRKSt9nothrow_t", Function::operator_delete, Shape::frees},
    {"cfree",      Function::free,    Shape::frees},
    {"mallocx",    Function::mallocx, Shape::allocates},
    {"rallocx",    Function::rallocx, Shape::moves},
    {"xallocx",    Function::xallocx, Shape::resizes},
    {"dallocx",    Function::dallocx, Shape::frees},
    {"sdallocx",   Function::dallocx, Shape::frees},
    {"tc_malloc",  Function::malloc,  Shape::allocates},
    {"tc_calloc",  Function::calloc,  Shape::allocates_array},
    {"tc_realloc", Function::realloc, Shape::moves},
    {"tc_free",    Function::free,    Shape::frees},
    {"mi_malloc",  Function::malloc,  Shape::allocates},
    {"mi_zalloc",  Function::calloc,  Shape::allocates},
    {"mi_calloc",  Function::calloc,  Shape::allocates_array},
    {"mi_realloc", Function::realloc, Shape::moves},
    {"mi_free",    Function::free,    Shape::frees},
};
// clang-format on
constexpr size_t kEntryCount = sizeof kEntries / sizeof *kEntries;

// All their arguments are words in registers, so one signature serves.
using Original = void*(Word, Word, Word, Word);
Original* originals[kEntryCount];

constexpr size_t number_of(std::string_view name) {
  size_t number = 0;
  while (name != kEntries[number].name) ++number;
  return number;
}

template <size_t kNumber>
void* hook(Word first, Word second, Word third, Word fourth) {
  constexpr Entry kEntry = kEntries[kNumber];
  const auto call = [=] { return originals[kNumber](first, second, third, fourth); };
  void* block = reinterpret_cast<void*>(first);
  if constexpr (kEntry.shape == Shape::allocates) {
    return allocate(kEntry.function, first, {first}, call);
  } else if constexpr (kEntry.shape == Shape::allocates_array) {
    return allocate(kEntry.function, first * second, {first, second}, call);
  } else if constexpr (kEntry.shape == Shape::throws) {
    // An exception would skip our bookkeeping, so the form that throws is kept for when the other has failed.
    Original* twin = originals[number_of(kEntry.nothrow_twin)];
    if (twin == nullptr) return call();
    block = allocate(kEntry.function, first, {first}, [=] { return twin(first, second, third, fourth); });
    return block != nullptr ? block : call();
  } else if constexpr (kEntry.shape == Shape::frees) {
    deallocate(kEntry.function, block, call);
    return nullptr;
  } else if constexpr (kEntry.shape == Shape::moves) {
    size_t size = second;
    return reallocate(kEntry.function, block, size, {first, second}, call);
  } else {
    // xallocx returns the block's size, which is less than was asked for if it could not grow.
    size_t size = second;
    void* result = nullptr;
    reallocate(kEntry.function, block, size, {first, second},
               [&] { return word(result = call()) >= second ? block : nullptr; });
    return result;
  }
}

template <size_t... kNumbers>
void hook_allocator_entries(std::index_sequence<kNumbers...> /*unused*/) {
  Original* const hooks[] = {hook<kNumbers>...};
  platform::Redirection redirections[kEntryCount];
  size_t count = 0;
  for (size_t number = 0; number < kEntryCount; ++number) {
    const char* name = kEntries[number].name;
    const auto* to = reinterpret_cast<const void*>(hooks[number]);
    void* from = platform::redirect_definition(inherited.allocator, name, to);
    originals[number] = reinterpret_cast<Original*>(from);
    if (from != nullptr) redirections[count++] = {from, to, name};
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
  if (inherited.allocator_is_foreign) {
    hook_allocator_entries(std::make_index_sequence<kEntryCount>());
  } else {
    hook_libc_definitions();
  }
}

}  // namespace tracelens
