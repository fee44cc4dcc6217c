#include "interpose/platform/late_loading_linux.h"

#include <pthread.h>

#include "interpose/platform/platform.h"
#include "interpose/platform/unversioned_linux.h"

// Before glibc 2.34 it is in libpthread, without which there is no other thread.
extern "C" __attribute__((weak, visibility("default"))) int libc_trylock(pthread_mutex_t*) asm("pthread_mutex_trylock");
TRACELENS_UNVERSIONED(pthread_mutex_trylock, pthread_mutex_trylock);

namespace tracelens::platform {
namespace {

constexpr size_t kMostModules = 8192;

// Modules that the program started with, in the loader's order. They are never unloaded.
constinit Module* providers = nullptr;
size_t provider_count = 0;

bool is_libc(const Module& module) { return exported_function(module, "getpagesize") != nullptr; }

// The loader, and what older releases of glibc keep in libpthread and libdl.
bool is_part_of_libc(const Module& module) {
  for (const char* name : {"__tls_get_addr", "pthread_create", "dlvsym"}) {
    if (exported_function(module, name) != nullptr) return true;
  }
  return false;
}

void* first_definition(const char* name) {
  const Module* module = provider_of(name);
  return module != nullptr ? exported_function(*module, name) : nullptr;
}

}  // namespace

bool is_behind_libc() {
  static bool has_met_us;
  static bool has_met_libc;
  for_each_module([](const Module& module) {
    has_met_us |= module.contains(reinterpret_cast<uintptr_t>(&has_met_us));
    if (!has_met_us && module.path[0] != '\0') has_met_libc |= is_libc(module);
  });
  return has_met_libc;
}

ModuleList::ModuleList() : modules_(static_cast<Module*>(map_private(kMostModules * sizeof(Module)))) {
  // Only one thread attaches or detaches at a time.
  static ModuleList* filling;
  filling = this;
  if (modules_ == nullptr) return;
  for_each_module([](const Module& module) {
    if (filling->count_ < kMostModules) filling->modules_[filling->count_++] = module;
  });
}

ModuleList::~ModuleList() {
  if (modules_ != nullptr) unmap(modules_, kMostModules * sizeof(Module));
}

std::span<const Module> ModuleList::all() const { return {modules_, count_}; }

void look_up_as_if_preloaded(const ModuleList& modules) {
  providers = static_cast<Module*>(map_private(modules.all().size_bytes()));
  if (providers == nullptr) return;
  bool is_past_libc = false;
  for (const Module& module : modules.all()) {
    // The executable's own definitions come before a preloaded library's, and the vDSO's are in no search.
    const bool is_file = std::string_view(module.path).find('/') != std::string_view::npos;
    if (!is_file || module.contains(reinterpret_cast<uintptr_t>(&providers))) continue;
    if (!is_past_libc || is_part_of_libc(module)) providers[provider_count++] = module;
    is_past_libc |= is_libc(module);
  }
  find_next_definition = first_definition;
}

const Module* provider_of(const char* name) {
  for (const Module& module : std::span(providers, provider_count)) {
    if (exported_function(module, name) != nullptr) return &module;
  }
  return nullptr;
}

LoaderIfIdle::LoaderIfIdle(uintptr_t lock) : lock_(reinterpret_cast<void*>(lock)), is_held_(lock == 0) {
  if (lock == 0) return;
  // Both are recursive, and the second is dl_iterate_phdr's. Each starts with its state and its depth.
  auto* locks = static_cast<pthread_mutex_t*>(lock_);
  const auto is_free = [](pthread_mutex_t* mutex) {
    return __atomic_load_n(reinterpret_cast<uint64_t*>(mutex), __ATOMIC_RELAXED) == 0;
  };
  is_held_ = is_free(&locks[0]) && is_free(&locks[1]) && (libc_trylock == nullptr || libc_trylock(&locks[0]) == 0);
}

LoaderIfIdle::~LoaderIfIdle() {
  if (is_held_ && lock_ != nullptr && libc_trylock != nullptr)
    pthread_mutex_unlock(static_cast<pthread_mutex_t*>(lock_));
}

}  // namespace tracelens::platform
