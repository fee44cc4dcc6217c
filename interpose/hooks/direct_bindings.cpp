// Exporting these hooks would change programs: one that finds `mallocx` concludes that it has jemalloc, and a plug-in's
// own `operator new` would lose to ours. So they are put in place of an allocator's definitions, where it has them.
#include <utility>

#include "interpose/hooks/entry_shapes.h"
#include "interpose/hooks/hooks.h"

namespace tracelens {
namespace {

using allocator_entries::kEntries;
using namespace entry_shapes;

constexpr size_t kEntryCount = std::size(kEntries);

struct Originals {
  Original* own;
  Original* helper;  // What Entry::helper names.
};
Originals originals[kEntryCount];

constexpr size_t number_of(std::string_view name) {
  size_t number = 0;
  while (name != kEntries[number].name) ++number;
  return number;
}

// The last argument is where a hook can add it and still get here by a jump.
template <Signature kSignature>
[[gnu::noinline]] void* shared_hook(Word a, Word b, Word c, Word d, Word e, const Originals* entry) {
  const Arguments arguments = only_arguments<kSignature>(a, b, c, d, e, 0);
  if constexpr (kSignature.has_twin) {
    return run_with_twin<kSignature>(entry->own, entry->helper, arguments);
  } else {
    return run<kSignature>(entry->own, entry->helper, arguments);
  }
}

template <size_t kNumber>
void* hook(Word a, Word b, Word c, Word d, Word e, Word f) {
  constexpr Signature kSignature = signature_of(kEntries[kNumber], Heap::libc);
  if constexpr (kSignature.arguments == Arguments().size()) {
    return run<kSignature>(originals[kNumber].own, originals[kNumber].helper, {a, b, c, d, e, f});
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
    if (const char* helper = entry.helper()) originals[number].helper = originals[number_of(helper)].own;
    const auto* to = reinterpret_cast<const void*>(kHooks[number]);
    redirections[count++] = {reinterpret_cast<const void*>(originals[number].own), to, entry.name};
  }
  platform::redirect_definitions(inherited.allocator, {redirections, count});
  if (count > 0) platform::redirect_references(redirections, count);
}

// An RTLD_DEEPBIND plug-in finds libc's definitions before ours. With another interposer between us and libc, its
// RTLD_NEXT would lead back to us, so such a function is left alone.
void hook_libc_definitions() {
  const platform::Module libc = platform::libc_module();
#define TRACELENS_ROW(name, ...) Function::name,
  constexpr Function kFunctions[] = {TRACELENS_HEAP_FUNCTIONS(TRACELENS_ROW) Function::getpid};
#undef TRACELENS_ROW
  platform::Redirection redirections[std::size(kFunctions)];
  size_t count = 0;
  for (const Function function : kFunctions) {
    const char* name = protocol::info(function).name;
    const void* own = real_functions[protocol::index(function)];
    const void* hook = platform::redirect_definition(inherited.tracer, name, nullptr);
    if (libc.contains(word(own)) && hook != nullptr) redirections[count++] = {own, hook, name};
  }
  platform::redirect_definitions(libc, {redirections, count});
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
