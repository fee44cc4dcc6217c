#include "interpose/hooks/heap.h"

#include <malloc.h>

#include <cstdlib>

#include "interpose/link/dormancy.h"
#include "interpose/link/modules.h"
#include "interpose/record/stop.h"

namespace tracelens {

namespace {

// Nothing is skipped before the library has started, so the real function needs no looking up.
template <class Hook>
[[gnu::always_inline]] inline Hook* found(Function function, Hook* /*of_this_type*/) {
  return reinterpret_cast<Hook*>(real_functions[protocol::index(function)]);
}

// These stand apart so that an allocation that is not sampled, and its free, set up no frame.
[[gnu::noinline]] void* traced_malloc(size_t size) {
  return allocate_unskipped(Function::malloc, size, {size}, [=] { return TRACELENS_REAL(malloc)(size); });
}

[[gnu::noinline]] void* plain_malloc(size_t size) {
  return allocate_unskipped(
      Function::malloc, size, {size}, [=] { return found(Function::malloc, malloc)(size); }, Content::stale, Heap::libc,
      Tracing::plain);
}

[[gnu::noinline]] void traced_free(void* block) {
  deallocate(Function::free, block, [](void* same) { TRACELENS_REAL(free)(same); });
}

[[gnu::always_inline]] inline void* resize(Function function, void* old, size_t size, HeapArguments arguments) {
  if (is_bootstrap_block(old)) return move_bootstrap_block(old, traced_malloc(size), size);
  return reallocate(function, old, size, arguments, [=](void* same) { return TRACELENS_REAL(realloc)(same, size); });
}

[[gnu::noinline]] void* traced_calloc(size_t count, size_t size) {
  // By a jump, as in a dormant malloc: a leak sanitizer excuses what the loader allocates, and knows it by the caller.
  if (inherited.heap_is_hidden) return TRACELENS_REAL(calloc)(count, size);
  void* block = allocate(
      Function::calloc, count * size, {count, size}, [=] { return TRACELENS_REAL(calloc)(count, size); },
      Content::defined);
  if (is_called_by_loader()) [[unlikely]] {
    watch_calloc_by_loader(block, count * size);
  }
  return block;
}

[[gnu::noinline]] void* traced_realloc(void* block, size_t size) {
  return resize(Function::realloc, block, size, {0, size});
}

// Another allocator may build these two on malloc, where the block would get a second chance of being sampled.
[[gnu::always_inline]] inline bool may_skip() { return !inherited.allocator_reaches_hooks; }

// libc builds some functions on realloc and free, and reaches the program's own where it has them. So must we.
struct OwnFunctions {
  decltype(&::realloc) realloc;
  decltype(&::free) free;
  bool is_known;
} programs_own;

[[gnu::always_inline]] inline const OwnFunctions& own_functions() {
  if (!programs_own.is_known) [[unlikely]] {
    find_programs_own_heap_functions();
  }
  return programs_own;
}

// The size is only a hint, and the libc may be too old to take it.
[[gnu::always_inline]] inline void free_with_size(Function function, void* block) {
  if (own_functions().free != nullptr) return programs_own.free(block);
  deallocate(function, block, [](void* same) { TRACELENS_REAL(free)(same); });
}

[[gnu::always_inline]] inline void* allocate_pages(Function function, size_t size) {
  return allocate(function, size, {size}, [=] { return real<void*(size_t)>(function)(size); });
}

[[gnu::always_inline]] inline void* allocate_aligned(Function function, size_t alignment, size_t size) {
  return allocate(function, size, {alignment, size},
                  [=] { return real<void*(size_t, size_t)>(function)(alignment, size); });
}

}  // namespace

void watch_calloc_by_loader(const void* block, size_t bytes) {
  // glibc takes the signal back just before the loader allocates the first new thread's storage, whoever starts it.
  listen_for_stops();
  if (this_thread().muted == 0 && ensure_joined()) note_calloc_by_loader(block, bytes);
}

void find_programs_own_heap_functions() {
  // Modules are listed in the order in which the loader searches them. dlsym would search ours first.
  platform::for_each_module([](const platform::Module& module) {
    const auto find = [&]<class Pointer>(const char* name, Pointer& first) {
      if (first == nullptr) first = reinterpret_cast<Pointer>(platform::redirect_definition(module, name, nullptr));
    };
    programs_own.is_known |=
        module.contains(word(&programs_own)) || (inherited.is_loaded_late && module.path[0] != '\0');
    if (programs_own.is_known) return;
    find("realloc", programs_own.realloc);
    find("free", programs_own.free);
  });
}

}  // namespace tracelens

using namespace tracelens;

// Pinned to the start of a page, so that its cost does not move with each build. At one other offset, it slowed a loop
// of snprintf and strdup by a tenth on Zen 5, through the branch predictor.
TRACELENS_EXPORT __attribute__((aligned(4096))) void* malloc(size_t size) {
  if (skip_allocation(size)) return found(Function::malloc, malloc)(size);
  if (inherited.is_plain) return plain_malloc(size);
  return is_dormant() ? found(Function::malloc, malloc)(size) : traced_malloc(size);
}

TRACELENS_EXPORT void free(void* block) {
  if (FreeFilter::may_matter(block)) [[unlikely]] {
    const bool may_be_usual = inherited.is_plain && this_thread().in_allocator == 0 && !is_called_by_loader();
    if (!may_be_usual || (block != nullptr && !HookScope::record_usual_free(block, cpu::own_cfa())))
      return traced_free(block);
  }
  found(Function::free, free)(block);
}

TRACELENS_EXPORT void free_sized(void* block, size_t /*size*/) { free_with_size(Function::free_sized, block); }

TRACELENS_EXPORT void free_aligned_sized(void* block, size_t /*alignment*/, size_t /*size*/) {
  free_with_size(Function::free_aligned_sized, block);
}

TRACELENS_EXPORT void* calloc(size_t count, size_t size) {
  if (!is_called_by_loader() && ((may_skip() && skip_allocation(count * size)) || is_dormant()))
    return found(Function::calloc, calloc)(count, size);
  return traced_calloc(count, size);
}

TRACELENS_EXPORT void* realloc(void* block, size_t size) {
  if (!FreeFilter::may_matter(block) && ((may_skip() && skip_allocation(size)) || is_dormant())) {
    return found(Function::realloc, realloc)(block, size);
  }
  return traced_realloc(block, size);
}

// libc's own would call realloc, and be counted twice.
TRACELENS_EXPORT void* reallocarray(void* block, size_t count, size_t size) {
  size_t bytes = 0;
  if (__builtin_mul_overflow(count, size, &bytes)) {
    errno = ENOMEM;
    return nullptr;
  }
  if (own_functions().realloc != nullptr) return programs_own.realloc(block, bytes);
  return resize(Function::reallocarray, block, bytes, {0, count, size});
}

TRACELENS_EXPORT int posix_memalign(void** block, size_t alignment, size_t size) {
  int error = 0;
  allocate(Function::posix_memalign, size, {alignment, size}, [&] {
    error = TRACELENS_REAL(posix_memalign)(block, alignment, size);
    return error == 0 ? *block : nullptr;
  });
  return error;
}

TRACELENS_EXPORT void* aligned_alloc(size_t alignment, size_t size) {
  return allocate_aligned(Function::aligned_alloc, alignment, size);
}

TRACELENS_EXPORT void* memalign(size_t alignment, size_t size) {
  return allocate_aligned(Function::memalign, alignment, size);
}

TRACELENS_EXPORT void* valloc(size_t size) { return allocate_pages(Function::valloc, size); }
TRACELENS_EXPORT void* pvalloc(size_t size) { return allocate_pages(Function::pvalloc, size); }

TRACELENS_EXPORT size_t malloc_usable_size(void* block) {
  auto* const next = real<size_t(void*)>(Function::malloc_usable_size);
  note_use_of_slack();
  return next(block);
}
