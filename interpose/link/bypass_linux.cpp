#include "interpose/link/bypass.h"

#include "interpose/link/dormancy.h"
#include "interpose/link/state.h"

namespace tracelens {
namespace {

// Further slots keep their hooks.
constexpr size_t kMostBypassedSlots = 512;

struct Bypass {
  const char* name;
  uintptr_t hook;
  uintptr_t shortcut;
};

struct BypassedSlot {
  platform::Module module;
  uintptr_t* word;
  Bypass bypass;
};

constinit BypassedSlot* bypassed_slots = nullptr;
constinit std::atomic<size_t> bypassed_slot_count = 0;

void* (*malloc_of_allocator)(size_t);
void* (*malloc_of_tracer)(size_t);

[[gnu::aligned(32)]] void* malloc_while_waiting(size_t size) {
  if (!is_dormant()) [[unlikely]] {
    return malloc_of_tracer(size);
  }
  return malloc_of_allocator(size);
}

// The loader binds to the first definition, which may be the program's own.
bool is_ours_found_first(const char* name) {
  static const char* wanted;
  static uintptr_t first;
  wanted = name;
  first = 0;
  platform::for_each_module([](const platform::Module& module) {
    if (first != 0) return;
    first = platform::can_find_symbols(module) ? platform::find_symbol(module, wanted).start : UINTPTR_MAX;
  });
  return inherited.tracer.contains(first);
}

void bypass_hook(const char* name, const void* shortcut) {
  static Bypass bypass;
  if (!is_ours_found_first(name)) return;
  bypass = {name, platform::find_symbol(inherited.tracer, name).start, reinterpret_cast<uintptr_t>(shortcut)};
  platform::for_each_module([](const platform::Module& module) {
    // The loader's frees tell of unloaded modules.
    if (module.start == inherited.loader.start || bypassed_slot_count == kMostBypassedSlots) return;
    uintptr_t* word = platform::call_slot(module, bypass.name);
    // One that is bound lazily points into its own module.
    if (word == nullptr || (*word != bypass.hook && !module.contains(*word))) return;
    bypassed_slots[bypassed_slot_count++] = {module, word, bypass};
    platform::overwrite_word(module, word, bypass.shortcut);
  });
}

}  // namespace

void bypass_heap_hooks(void* real_malloc, void* real_free) {
  bypassed_slots = static_cast<BypassedSlot*>(platform::map_private(kMostBypassedSlots * sizeof(BypassedSlot)));
  if (bypassed_slots == nullptr) return;
  malloc_of_allocator = reinterpret_cast<void* (*)(size_t)>(real_malloc);
  malloc_of_tracer = reinterpret_cast<void* (*)(size_t)>(platform::find_symbol(inherited.tracer, "malloc").start);
  bypass_hook("free", real_free);
  bypass_hook("malloc", reinterpret_cast<void*>(malloc_while_waiting));
}

bool end_bypass() {
  if (bypassed_slot_count == 0) return true;
  const platform::ErrnoKeeper keeper;
  // Two threads must not change the protection of one page at a time.
  const ProcessLock lock;
  for (; bypassed_slot_count > 0; --bypassed_slot_count) {
    const auto& [module, word, bypass] = bypassed_slots[bypassed_slot_count - 1];
    if (*word == bypass.shortcut) platform::overwrite_word(module, word, bypass.hook);
    if (*word == bypass.shortcut) return false;
  }
  return true;
}

}  // namespace tracelens
