// Hooks around Python's own allocator, put in through its API. The allocator stays the one that Python chose.
#include "interpose/hooks/python_heap.h"

#include <bit>

#include "interpose/hooks/heap.h"
#include "interpose/hooks/python_reuse.h"
#include "interpose/hooks/python_shutdown.h"
#include "interpose/link/dormancy.h"
#include "interpose/runtimes/python/code_table.h"
#include "interpose/runtimes/python/interpreter.h"
#include "interpose/runtimes/python/python.h"

namespace tracelens {
namespace {

using python::CodeTable;
using python::interpreter;

enum class Domain : int { raw, memory, objects };

// PyMemAllocatorEx
struct PythonAllocator {
  void* context;
  void* (*malloc)(void* context, size_t size);
  void* (*calloc)(void* context, size_t count, size_t size);
  void* (*realloc)(void* context, void* block, size_t size);
  void (*free)(void* context, void* block);
};

// PyObjectArenaAllocator
struct ArenaAllocator {
  void* context;
  void* (*allocate)(void* context, size_t size);
  void (*free)(void* context, void* arena, size_t size);
};

// Each hook keeps the context of the function that it wraps, so a thread that sees half of the change comes to no harm.
PythonAllocator wrapped_allocators[3];
ArenaAllocator wrapped_arena_allocator;
size_t debug_header_bytes = 0;  // What each layer of `-X dev` puts before a block.

[[gnu::always_inline]] inline PythonAllocator& wrapped(Domain domain) {
  return wrapped_allocators[static_cast<int>(domain)];
}

// Blocks from before the hooks are in no map, and their frees are no mistake.
[[gnu::always_inline]] inline void record_python_free(const HeldBlock& block) {
  if (!is_in_other_heap(block)) return;
  if (inherited.describes_events) [[unlikely]] {
    describe_heap_event(unwind::caller_frame(), Function::PyObject_Free, {block.address()}, nullptr);
  }
  if (HookScope scope{unwind::caller_frame()}) {
    scope.record_free(protocol::Kind::free, Function::PyObject_Free, block, Heap::other);
  }
}

// `call` returns the new block. Afterwards `is_ours` tells whether that is for us to record, and not for malloc's hook.
template <class Call, class IsOurs>
[[gnu::always_inline]] inline void* resize_python_block(void* given, size_t size, Call call, IsOurs is_ours) {
  const HeldBlock old(given);
  bool is_released = false;
  if (FreeFilter::may_matter(old) && is_in_other_heap(old)) {
    if (HookScope scope{unwind::caller_frame()}) {
      is_released = scope.record_free(protocol::Kind::release, Function::PyObject_Realloc, old, Heap::other);
    }
  }
  const HeldBlock block(call(old));
  note_fresh_python_block(block.address());
  const bool is_new = block != nullptr && is_ours(block) && !skip_allocation(size) && is_recorded(size);
  if (!is_new && !is_released) return block;
  if (HookScope scope{unwind::caller_frame()}) {
    if (is_new) {
      scope.record_allocation(Function::PyObject_Realloc, block, size, Heap::other);
    } else if (block != nullptr) {
      scope.send(protocol::MessageType::realloc_freed, {});
    } else {
      live_map(Heap::other).add(old, SIZE_MAX, false);
      scope.send(protocol::MessageType::realloc_failed, {});
    }
  }
  if (inherited.describes_events) [[unlikely]] {
    describe_heap_event(unwind::caller_frame(), Function::PyObject_Realloc, {old.address(), size}, block);
  }
  return block;
}

// pymalloc serves both of its domains alike. It passes all but small requests on to malloc, whose hook records them.
struct Pymalloc {
  static constexpr size_t kLargest = 512;

  [[gnu::always_inline]] static bool is_passed_on(size_t size) {
    return size - 1 >= kLargest || skip_allocation(size) || is_dormant();
  }
  static PythonAllocator& next() { return wrapped(Domain::objects); }

  [[gnu::always_inline]] static void* record(void* given, size_t size, Content content) {
    const HeldBlock block(given);
    if (block == nullptr || !is_recorded(size)) return block;
    note_fresh_python_block(block.address());
    if (HookScope scope{unwind::caller_frame()}) {
      scope.record_allocation(Function::PyObject_Malloc, block, size, Heap::other);
    }
    // Python fills nearly all of a small block at once, so searching it for stale addresses seldom pays.
    if (content == Content::stale && inherited.settings.clears_every_block)
      clear_stale_addresses(block, 0, size, Heap::other);
    if (inherited.describes_events) [[unlikely]] {
      describe_heap_event(unwind::caller_frame(), Function::PyObject_Malloc, {size}, block);
    }
    return block;
  }

  // These stand apart so that an allocation that is not sampled, and its free, set up no frame.
  [[gnu::noinline]] static void* traced_malloc(void* context, size_t size) {
    return record(next().malloc(context, size), size, Content::stale);
  }
  [[gnu::noinline]] static void* traced_calloc(void* context, size_t count, size_t size) {
    return record(next().calloc(context, count, size), count * size, Content::defined);
  }
  [[gnu::noinline]] static void traced_free(void* context, void* given) {
    {
      const HeldBlock block(given);
      CodeTable::note_free_of_intact(block);
      record_python_free(block);
      given = block;
    }
    next().free(context, given);
  }

  [[gnu::aligned(64)]] static void* malloc(void* context, size_t size) {
    return is_passed_on(size) ? next().malloc(context, size) : traced_malloc(context, size);
  }
  static void* calloc(void* context, size_t count, size_t size) {
    if (is_passed_on(count * size)) return next().calloc(context, count, size);
    return traced_calloc(context, count, size);
  }
  [[gnu::aligned(64)]] static void free(void* context, void* block) {
    if (FreeFilter::may_matter(block)) [[unlikely]] {
      const bool may_be_usual = inherited.is_plain && !CodeTable::needs_free_of_intact(block);
      if (!may_be_usual || !HookScope::record_usual_free(block, cpu::own_cfa(), Function::PyObject_Free, Heap::other))
        return traced_free(context, block);
    }
    next().free(context, block);
  }

  // A block of malloc's stays there, however small it gets.
  static void* realloc(void* context, void* given, size_t size) {
    const uint64_t gap = this_thread().bytes_until_sample;
    const auto is_pymallocs = [=](const void* block) {
      const bool has_passed_realloc_hook =
          inherited.skips_unknown_frees ? this_thread().bytes_until_sample != gap
                                        : inherited.live.contains(static_cast<const char*>(block) - debug_header_bytes);
      return size <= kLargest && !has_passed_realloc_hook;
    };
    return resize_python_block(
        given, size, [=](void* same) { return next().realloc(context, same, size); }, is_pymallocs);
  }
};

// When samples are rare, each is made too large for pymalloc. Its free then reaches libc's hook, and no other free
// needs a hook at all, which nearly halves the cost of sampling.
struct RareSamples {
  [[gnu::always_inline]] static void* take_from_malloc(void* context, void* old, size_t size, Function function) {
    const uint64_t gap = this_thread().bytes_until_sample;
    const HeldBlock block(
        call_allocator([=] { return Pymalloc::next().realloc(context, old, Pymalloc::kLargest + 1); }, Heap::other));
    this_thread().bytes_until_sample = gap;
    if (block == nullptr) return old;
    if (HookScope scope{unwind::caller_frame()}) scope.record_allocation(function, block, size);
    return block;
  }

  [[gnu::noinline]] static void* sampled_malloc(void* context, size_t size) {
    if (!is_recorded(size)) return Pymalloc::next().malloc(context, size);
    return take_from_malloc(context, nullptr, size, Function::PyObject_Malloc);
  }
  [[gnu::noinline]] static void* sampled_calloc(void* context, size_t size) {
    if (!is_recorded(size)) return Pymalloc::next().calloc(context, 1, size);
    void* block = take_from_malloc(context, nullptr, size, Function::PyObject_Malloc);
    return block != nullptr ? memset(block, 0, size) : nullptr;
  }

  [[gnu::aligned(64)]] static void* malloc(void* context, size_t size) {
    return Pymalloc::is_passed_on(size) ? Pymalloc::next().malloc(context, size) : sampled_malloc(context, size);
  }
  static void* calloc(void* context, size_t count, size_t size) {
    if (Pymalloc::is_passed_on(count * size)) return Pymalloc::next().calloc(context, count, size);
    return sampled_calloc(context, count * size);
  }
  static void* realloc(void* context, void* old, size_t size) {
    const uint64_t gap = this_thread().bytes_until_sample;
    void* block = Pymalloc::next().realloc(context, old, size);
    const bool has_passed_realloc_hook = this_thread().bytes_until_sample != gap;
    if (block == nullptr || has_passed_realloc_hook || Pymalloc::is_passed_on(size) || !is_recorded(size)) return block;
    return take_from_malloc(context, block, size, Function::PyObject_Realloc);
  }

  // Only the python executable is sure to have no malloc of its own.
  static bool suit() {
    constexpr uint64_t kShortestGap = 128 * 1024;
    return inherited.settings.sample_bytes >= kShortestGap && !inherited.describes_events && debug_header_bytes == 0 &&
           !inherited.has_older_blocks && interpreter.is_folded && interpreter.module.path[0] == '\0' &&
           platform::find_symbol(interpreter.module, "malloc").start == 0;
  }
};

// mimalloc serves every size. It maps its memory itself, which counts as an allocator's during call_allocator().
template <Domain kDomain>
struct Mimalloc {
  [[gnu::always_inline]] static void* as_fresh(void* block) {
    note_fresh_python_block(word(block));
    return block;
  }
  static void* malloc(void* context, size_t size) {
    return allocate(
        Function::PyObject_Malloc, size, {size}, [=] { return as_fresh(wrapped(kDomain).malloc(context, size)); },
        // Without the GIL, other threads may still read the header of the object that the block held before.
        Content::defined, Heap::other);
  }
  static void* calloc(void* context, size_t count, size_t size) {
    return allocate(
        Function::PyObject_Malloc, count * size, {count * size},
        [=] { return wrapped(kDomain).calloc(context, count, size); }, Content::defined, Heap::other);
  }
  static void* realloc(void* context, void* given, size_t size) {
    const auto call = [=](void* same) {
      return call_allocator([=] { return wrapped(kDomain).realloc(context, same, size); }, Heap::other);
    };
    return resize_python_block(given, size, call, [](const void* /*block*/) { return true; });
  }
  static void free(void* context, void* given) {
    if (FreeFilter::may_matter(given)) {
      const HeldBlock block(given);
      if (kDomain == Domain::objects) CodeTable::note_free(block);
      record_python_free(block);
      given = block;
    }
    call_allocator([=] { wrapped(kDomain).free(context, given); }, Heap::other);
  }
};

// Where every object is from malloc, only the end of code objects is of interest.
void free_object_of_malloc(void* context, void* block) {
  if (FreeFilter::may_matter(block)) CodeTable::note_free_of_intact(block);
  wrapped(Domain::objects).free(context, block);
}

void free_raw_block_of_malloc(void* context, void* block) {
  keep_if_shutting_down(block);
  wrapped(Domain::raw).free(context, block);
}

[[gnu::noinline]] void* allocate_after_wait(void* context, size_t size) {
  python::stop_waiting();
  return wrapped(Domain::objects).malloc(context, size);
}

// The only hook while the library waits. No Python code runs for long without making an object.
[[gnu::aligned(32)]] void* allocate_while_waiting(void* context, size_t size) {
  if (!is_dormant()) [[unlikely]] {
    return allocate_after_wait(context, size);
  }
  return wrapped(Domain::objects).malloc(context, size);
}

void* allocate_arena(void* context, size_t size) {
  // The rest is for Python's frames, whose variables the leak scan must take as roots.
  constexpr size_t kKibibyte = 1024;
  const bool is_for_objects = interpreter.minor < 11 || (size >= 1024 * kKibibyte && std::has_single_bit(size));
  const auto call = [=] { return wrapped_arena_allocator.allocate(context, size); };
  return is_for_objects ? call_allocator(call, Heap::other) : call();
}

void free_arena(void* context, void* arena, size_t size) {
  call_allocator([=] { wrapped_arena_allocator.free(context, arena, size); }, Heap::other);
}

class AllocatorApi {
 public:
  bool is_whole() const { return get_ && set_ && get_arenas_ && set_arenas_; }

  // Null functions are kept.
  void hook(Domain domain, const PythonAllocator& hooks) const {
    change(domain, [&](PythonAllocator& allocator) {
      wrapped(domain) = allocator;
      std::atomic_thread_fence(std::memory_order_release);
      if (hooks.free != nullptr) allocator.free = hooks.free;
      if (hooks.realloc != nullptr) allocator.realloc = hooks.realloc;
      if (hooks.calloc != nullptr) allocator.calloc = hooks.calloc;
      if (hooks.malloc != nullptr) allocator.malloc = hooks.malloc;
    });
  }

  void unhook(Domain domain) const {
    change(domain, [&](PythonAllocator& allocator) {
      const auto is_ours = [](auto* function) {
        return inherited.tracer.contains(reinterpret_cast<uintptr_t>(function));
      };
      if (is_ours(allocator.malloc) || is_ours(allocator.free)) allocator = wrapped(domain);
    });
  }

  void unhook_arenas() const {
    ArenaAllocator arenas{};
    get_arenas_(&arenas);
    if (arenas.allocate == allocate_arena) set_arenas_(&wrapped_arena_allocator);
  }

  void hook_arenas() const {
    ArenaAllocator arenas{};
    get_arenas_(&arenas);
    if (!interpreter.module.contains(reinterpret_cast<uintptr_t>(arenas.allocate))) return;
    wrapped_arena_allocator = arenas;
    arenas = {arenas.context, allocate_arena, free_arena};
    set_arenas_(&arenas);
  }

 private:
  // Our place is below the hooks of `-X dev`, which tell by their own place whether they are installed.
  template <class Change>
  void change(Domain domain, Change apply) const {
    PythonAllocator outer{};
    get_(domain, &outer);
    if (debug_header_bytes == 0) {
      apply(outer);
      return set_(domain, &outer);
    }
    // Their context is a letter for the domain, and then the allocator that they wrap.
    const char letter = "rmo"[static_cast<int>(domain)];
    if (outer.context == nullptr || *static_cast<char*>(outer.context) != letter) return;
    apply(*reinterpret_cast<PythonAllocator*>(static_cast<void**>(outer.context) + 1));
  }

  using Access = void(Domain, PythonAllocator*);
  Access* get_ = interpreter.function<Access>("PyMem_GetAllocator");
  Access* set_ = interpreter.function<Access>("PyMem_SetAllocator");
  void (*get_arenas_)(ArenaAllocator*) = interpreter.function<void(ArenaAllocator*)>("PyObject_GetArenaAllocator");
  void (*set_arenas_)(ArenaAllocator*) = interpreter.function<void(ArenaAllocator*)>("PyObject_SetArenaAllocator");
};

template <class Hooks>
constexpr PythonAllocator kHooksOf{nullptr, Hooks::malloc, Hooks::calloc, Hooks::realloc, Hooks::free};

}  // namespace

bool hook_python_allocator(bool waits) {
  static bool has_waited = false;
  if (std::exchange(has_waited, false)) AllocatorApi().unhook(Domain::objects);
  if (!waits) watch_reuse_of_python_objects();
  if (interpreter.allocator_name() == nullptr) return false;
  const AllocatorApi api;
  if (!api.is_whole()) return false;
  const std::string_view name = interpreter.allocator_name();
  debug_header_bytes = name.ends_with("_debug") ? 2 * sizeof(size_t) : 0;
  interpreter.has_own_heap = name == "pymalloc" || name == "mimalloc";
  CodeTable::set_header_bytes(debug_header_bytes);
  if (waits) {
    api.hook(Domain::objects, {.malloc = allocate_while_waiting});
    has_waited = true;
  } else if (name.starts_with("pymalloc")) {
    const PythonAllocator for_samples{nullptr, RareSamples::malloc, RareSamples::calloc, RareSamples::realloc, nullptr};
    const PythonAllocator& hooks = RareSamples::suit() ? for_samples : kHooksOf<Pymalloc>;
    api.hook(Domain::objects, hooks);
    api.hook(Domain::memory, hooks);
  } else if (name.starts_with("mimalloc")) {
    api.hook(Domain::objects, kHooksOf<Mimalloc<Domain::objects>>);
    api.hook(Domain::memory, kHooksOf<Mimalloc<Domain::memory>>);
    if (interpreter.is_free_threaded && interpreter.minor >= 15) {
      api.hook(Domain::raw, kHooksOf<Mimalloc<Domain::raw>>);
    } else if (interpreter.is_free_threaded) {
      api.hook(Domain::raw, {.free = free_raw_block_of_malloc});
    }
  } else if (name.starts_with("malloc")) {
    api.hook(Domain::objects, {.free = free_object_of_malloc});
  } else {
    return false;
  }
  api.hook_arenas();
  keep_stacks_of_daemon_threads(inherited.settings.sample_bytes == 0 && inherited.settings.scans_at_exit);
  return true;
}

void unhook_python_allocator() {
  const AllocatorApi api;
  for (const Domain domain : {Domain::raw, Domain::memory, Domain::objects}) api.unhook(domain);
  api.unhook_arenas();
  keep_stacks_of_daemon_threads(false);
}

}  // namespace tracelens
