#include "interpose/hooks/late_hooks.h"

#include <algorithm>

#include "interpose/hooks/children.h"
#include "interpose/hooks/entry_jumps.h"
#include "interpose/hooks/hooks.h"
#include "interpose/hooks/real.h"
#include "interpose/link/state.h"
#include "interpose/protocol/allocator_entries.h"

namespace tracelens {
namespace {

using platform::Redirection;

struct LateHook {
  const platform::Module* provider;
  Redirection to_hook;
  const bool* is_wanted;  // Null if always.
};

constexpr size_t kMostLateHooks = protocol::kFunctionCount + std::size(allocator_entries::kEntries);
LateHook late_hooks[kMostLateHooks];
size_t late_hook_count = 0;
bool are_installed = false;

// These serve to get ahead of the program's exit handlers and crash handlers, for which it is too late.
bool is_only_for_start(Function function) {
  using enum Function;
  constexpr Function kForStart[] = {on_exit, __cxa_atexit, __cxa_at_quick_exit, sigaction, signal, __sysv_signal};
  return std::ranges::find(kForStart, function) != std::end(kForStart);
}

// The tracer must act on the others even when they are not recorded.
bool only_watches(Function function) {
#define TRACELENS_ROW(name, ...) Function::name,
  constexpr Function kWatched[] = {TRACELENS_PLAIN_CALLS(TRACELENS_ROW)};
#undef TRACELENS_ROW
  // hook_direct_bindings() redirects this one in any case.
  return function >= kWatched[0] && function != Function::getpid;
}

void list_exported_hooks() {
  for (size_t number = 0; number < protocol::kFunctionCount; ++number) {
    const Function function{static_cast<uint8_t>(number)};
    const char* name = protocol::info(function).name;
    const void* hook = platform::exported_function(inherited.tracer, name);
    const platform::Module* provider = platform::provider_of(name);
    if (function == Function::daemon && provider != nullptr && provider->start == inherited.libc.start)
      hook = reinterpret_cast<const void*>(late_daemon);
    if (hook == nullptr || provider == nullptr || is_only_for_start(function)) continue;
    if (platform::redirect_definition(*provider, name, nullptr) != real_functions[number]) continue;
    late_hooks[late_hook_count++] = {provider,
                                     {real_functions[number], hook, name},
                                     only_watches(function) ? &inherited.settings.traced[number] : nullptr};
  }
}

// hook_direct_bindings() knows their hooks, and leaves them in the allocator's symbols.
void list_allocator_entries() {
  const size_t first = late_hook_count;
  for (const allocator_entries::Entry& entry : allocator_entries::kEntries) {
    const void* own = platform::redirect_definition(inherited.allocator, entry.name, nullptr);
    if (own != nullptr) late_hooks[late_hook_count++] = {&inherited.allocator, {own, nullptr, entry.name}, nullptr};
  }
  hook_direct_bindings();
  for (LateHook& entry : std::span(late_hooks + first, late_hooks + late_hook_count)) {
    entry.to_hook.to = platform::redirect_definition(inherited.allocator, entry.to_hook.name, nullptr);
  }
}

void redirect_all(const platform::ModuleList& modules, bool to_hooks) {
  static Redirection changes[kMostLateHooks];
  size_t count = 0;
  for (const LateHook& hook : std::span(late_hooks, late_hook_count)) {
    const auto& [real, ours, name] = hook.to_hook;
    if (real == ours || (to_hooks && hook.is_wanted != nullptr && !*hook.is_wanted)) continue;
    changes[count] = to_hooks ? hook.to_hook : Redirection{ours, real, name};
    platform::redirect_definition(*hook.provider, name, changes[count++].to);
  }
  for (const platform::Module& module : modules.all()) {
    if (module.start != inherited.tracer.start) platform::redirect_references(module, {changes, count});
  }
  // From 2.32, glibc's loader keeps pointers of its own to the allocator's functions.
  if (inherited.loader.start != inherited.libc.start) platform::redirect_constants(inherited.loader, {changes, count});
}

}  // namespace

void install_late_hooks(const platform::ModuleList& modules) {
  are_installed = true;
  if (late_hook_count == 0) {
    list_exported_hooks();
    list_allocator_entries();
    prepare_entry_jumps();
  }
  redirect_all(modules, true);
  install_entry_jumps();
}

void remove_late_hooks(const platform::ModuleList& modules) {
  remove_entry_jumps();
  redirect_all(modules, false);
  are_installed = false;
}

bool has_late_hooks() { return are_installed; }

}  // namespace tracelens
