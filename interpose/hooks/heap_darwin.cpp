// malloc, its twins that take a zone, and those that Apple's compiler calls with a type. A twin is recorded under the
// plain name. One that calls another is counted once, since the thread is then marked as being in the allocator.
#include <malloc/malloc.h>

#include <cstdlib>

#include "interpose/hooks/heap.h"
#include "interpose/hooks/hooks.h"
#include "interpose/hooks/interpose_darwin.h"
#include "interpose/platform/loader_darwin.h"

// The typed functions came with macOS 14. They are imported weakly, and where they are missing nothing calls a hook.
#pragma clang diagnostic ignored "-Wunguarded-availability-new"

// These came between macOS 14.3 and 26, and some are in no public header. After the zone, the alignment and the size,
// each takes its options, and some a type. The labels avoid a clash with the declarations of a newer SDK.
#define TRACELENS_WITH_OPTIONS(X)                                \
  X(malloc_zone_malloc_with_options, uint64_t)                   \
  X(malloc_zone_malloc_with_options_np, uint64_t)                \
  X(malloc_type_zone_malloc_with_options, uint64_t, uint64_t)    \
  X(malloc_type_zone_malloc_with_options_np, uint64_t, uint64_t) \
  X(malloc_type_zone_malloc_with_options_internal, uint64_t, uint64_t)
#define TRACELENS_ROW(name, ...)                                                                          \
  __attribute__((weak_import, visibility("default"))) void* system_##name(malloc_zone_t*, size_t, size_t, \
                                                                          __VA_ARGS__) asm("_" #name);
TRACELENS_WITH_OPTIONS(TRACELENS_ROW)
#undef TRACELENS_ROW

namespace tracelens {
namespace {

using protocol::Word;

// `kAt` is the position of the first argument that the plain function has. Each hook takes the original's arguments.
template <Function kFunction, auto kOriginal, size_t kAt, class... Arguments>
void* allocates(Arguments... arguments) {
  const auto call = [=] { return kOriginal(arguments...); };
  if (is_too_early()) return call();
  const Word words[] = {Word(arguments)..., 0};
  const Word first = words[kAt];
  const Word second = words[kAt + 1];
  if constexpr (kFunction == Function::realloc) {
    size_t size = second;
    return reallocate(kFunction, reinterpret_cast<void*>(first), size, {0, second},
                      [=](void* /*same*/) { return call(); });
  }
  const bool takes_alignment = kFunction == Function::aligned_alloc || kFunction == Function::memalign;
  const size_t size = kFunction == Function::calloc ? first * second : takes_alignment ? second : first;
  return allocate(kFunction, size, {first, second}, call);
}

template <auto kOriginal, size_t kAt, class... Arguments>
void frees(Arguments... arguments) {
  const auto call = [=] { kOriginal(arguments...); };
  const Word words[] = {Word(arguments)...};
  is_too_early() ? call()
                 : deallocate(Function::free, reinterpret_cast<void*>(words[kAt]), [=](void* /*same*/) { call(); });
}

template <auto kOriginal, class... Type>
int aligns(void** block, size_t alignment, size_t size, Type... type) {
  int error = 0;
  const auto call = [&] { return (error = kOriginal(block, alignment, size, type...)) == 0 ? *block : nullptr; };
  is_too_early() ? call() : allocate(Function::posix_memalign, size, {alignment, size}, call);
  return error;
}

// Has the compiler deduce a hook's arguments from the original's type.
#define TRACELENS_HOOK(name, ...) TRACELENS_INTERPOSE(name, static_cast<decltype(&::name)>(__VA_ARGS__))
#define TRACELENS_ALLOCATES(name, function, at) TRACELENS_HOOK(name, allocates<Function::function, ::name, at>)

TRACELENS_ALLOCATES(malloc, malloc, 0)
TRACELENS_ALLOCATES(calloc, calloc, 0)
TRACELENS_ALLOCATES(realloc, realloc, 0)
TRACELENS_ALLOCATES(valloc, valloc, 0)
TRACELENS_ALLOCATES(aligned_alloc, aligned_alloc, 0)
TRACELENS_HOOK(posix_memalign, aligns<::posix_memalign>)
TRACELENS_HOOK(free, frees<::free, 0>)

TRACELENS_ALLOCATES(malloc_zone_malloc, malloc, 1)
TRACELENS_ALLOCATES(malloc_zone_calloc, calloc, 1)
TRACELENS_ALLOCATES(malloc_zone_realloc, realloc, 1)
TRACELENS_ALLOCATES(malloc_zone_valloc, valloc, 1)
TRACELENS_ALLOCATES(malloc_zone_memalign, memalign, 1)
TRACELENS_HOOK(malloc_zone_free, frees<::malloc_zone_free, 1>)

TRACELENS_ALLOCATES(malloc_type_malloc, malloc, 0)
TRACELENS_ALLOCATES(malloc_type_calloc, calloc, 0)
TRACELENS_ALLOCATES(malloc_type_realloc, realloc, 0)
TRACELENS_ALLOCATES(malloc_type_valloc, valloc, 0)
TRACELENS_ALLOCATES(malloc_type_aligned_alloc, aligned_alloc, 0)
TRACELENS_HOOK(malloc_type_posix_memalign, aligns<::malloc_type_posix_memalign>)
TRACELENS_HOOK(malloc_type_free, frees<::malloc_type_free, 0>)

TRACELENS_ALLOCATES(malloc_type_zone_malloc, malloc, 1)
TRACELENS_ALLOCATES(malloc_type_zone_calloc, calloc, 1)
TRACELENS_ALLOCATES(malloc_type_zone_realloc, realloc, 1)
TRACELENS_ALLOCATES(malloc_type_zone_valloc, valloc, 1)
TRACELENS_ALLOCATES(malloc_type_zone_memalign, memalign, 1)
TRACELENS_HOOK(malloc_type_zone_free, frees<::malloc_type_zone_free, 1>)

#define TRACELENS_ROW(name, ...) TRACELENS_ALLOCATES(system_##name, memalign, 1)
TRACELENS_WITH_OPTIONS(TRACELENS_ROW)
#undef TRACELENS_ROW

}  // namespace

// There is no leak scan here.
void clear_stale_addresses(void* /*block*/, size_t /*from*/, size_t /*to*/, Heap /*heap*/) {}
bool knows_slack(Function /*function*/) { return false; }
size_t bytes_kept_by_realloc(void* /*block*/) { return SIZE_MAX; }

// The table has reached every binding. What is left to do at this point of the start is of another kind.
void hook_direct_bindings() {
  // Blocks from before the start, and from private entry points, are freed through the hooks all the same.
  inherited.skips_unknown_frees = true;
  platform::on_unload = [](const void* handle) { look_for_unload(unwind::caller_frame(), handle); };
}

}  // namespace tracelens
