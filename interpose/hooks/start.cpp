#include "interpose/hooks/start.h"

#include <dlfcn.h>

#include <cstring>
#include <utility>

#include "interpose/hooks/attach.h"
#include "interpose/hooks/hooks.h"
#include "interpose/hooks/linked_allocators.h"
#include "interpose/hooks/needless_hooks.h"
#include "interpose/hooks/python_heap.h"
#include "interpose/hooks/real.h"
#include "interpose/link/bypass.h"
#include "interpose/link/dormancy.h"
#include "interpose/link/environment.h"
#include "interpose/link/log.h"
#include "interpose/link/modules.h"
#include "interpose/link/own_memory.h"
#include "interpose/link/patched_modules.h"
#include "interpose/link/spare_stack.h"
#include "interpose/link/stack_starts.h"
#include "interpose/link/unwind_tables.h"
#include "interpose/platform/late_loading.h"
#include "interpose/record/hook_scope.h"
#include "interpose/record/stop.h"
#include "interpose/runtimes/dotnet/managed.h"
#include "interpose/runtimes/python/python.h"

namespace tracelens {

std::atomic<bool> has_started;

namespace {

bool has_own_allocator() {
  static bool has_looked = false;
  static bool found = false;
  if (!std::exchange(has_looked, true)) {
    platform::for_each_module([](const platform::Module& module) {
      found |= module.path[0] == '\0' && platform::redirect_definition(module, "malloc", nullptr) != nullptr;
    });
  }
  return found;
}

bool has_untraced_allocator() { return has_own_allocator() && !is_executable_patched(); }

bool is_loaded(std::string_view prefix, std::string_view except = "/") {
  return platform::any_module([&](const platform::Module& module) {
    const std::string_view name = base_name(module.path);
    return name.starts_with(prefix) && !name.starts_with(except);
  });
}

constexpr char kValgrindsCore[] = "vgpreload_core";

// The tools with a library of their own, such as memcheck, replace every malloc and would report our doings.
bool does_valgrind_own_heap() { return is_loaded("vgpreload_", kValgrindsCore); }

bool has_sanitizer() {
  for (const char* marker : {"__asan_init", "__tsan_init", "__msan_init", "__lsan_init"}) {
    if (platform::is_defined(marker)) return true;
  }
  return false;
}

void study_allocator() {
  platform::find_module(reinterpret_cast<uintptr_t>(&start_once), inherited.tracer);
  platform::find_module(reinterpret_cast<uintptr_t>(platform::next_definition("malloc")), inherited.allocator);
  inherited.loader = platform::loader_module();
  inherited.libc = platform::libc_module();
  if (inherited.loader.start != inherited.libc.start) inherited.loader.end = platform::end_before_gap(inherited.loader);
  // musl, whose loader is its libc, calls its own malloc through the same symbol as the program.
  inherited.allocator_is_foreign =
      inherited.allocator.start != inherited.libc.start || inherited.allocator.start == inherited.loader.start;
  inherited.allocator_reaches_hooks = inherited.allocator_is_foreign;

  inherited.heap_is_hidden = has_sanitizer() || does_valgrind_own_heap();
}

// Nothing tells the size of a fiber that is not makecontext's.
void note_other_stack() {
  const protocol::SignalStack& signal_stack = this_thread().signal_stack;
  const auto here = reinterpret_cast<uintptr_t>(__builtin_frame_address(0));
  if (!inherited.has_small_stacks && here - signal_stack.start >= signal_stack.bytes && inherited.fiber_end == 0) {
    note_small_stack();
  }
}

void introduce_process() {
  {
    const Muted muted;
    watch_process();
  }
  wiped_on_fork.status = Status::not_joined;
  inherited.may_join = true;
  if (!ensure_joined()) {
    // An `attach` has just ended, and is about to remove this copy. The loader would complain of it in each child.
    if (session_name()[0] != '\0' && strstr(own_library(), session_name()) != nullptr) stop_following_children();
    return;
  }
  if (inherited.settings.is_attached) inherited.leave_session = leave_attached_session;
  watch_crashes();
  announce_loaded_modules();
  patch_linked_allocators();
  // The collector withdraws the second of these if that malloc turns out to pass its calls on to us.
  if (HookScope scope{unwind::caller_frame()}; scope && (inherited.heap_is_hidden || has_untraced_allocator())) {
    scope.send(protocol::MessageType::untraced, {},
               inherited.heap_is_hidden
                   ? "it was built with a sanitizer, such as AddressSanitizer, which must own the "
                     "heap. Trace a build without -fsanitize"
                   : "an allocator is linked into it, and could not be hooked. Link it as a shared library");
  }
}

__attribute__((constructor)) void on_load() {
  // `attach` is about to call its entry.
  if (!has_started && platform::is_behind_libc()) return;
  start(Moment::may_allocate);
  const platform::ErrnoKeeper keeper;
  if (inherited.heap_is_hidden && !does_valgrind_own_heap()) introduce_process();
  publish_session();
}

}  // namespace

void study_process() {
  study_allocator();
  // A sanitizer that is still starting cannot compare texts.
  if (!inherited.heap_is_hidden && is_loaded(kValgrindsCore)) platform::avoid_invalid_calls();
  unwind::code_lookup = {find_code,        rule_without_table,   call_on_spare_stack, note_other_stack, map_own_memory,
                         unmap_own_memory, find_unindexed_entry, note_stack_start,    note_null_return};
  inherited.runtime = {dotnet::module_seen,   dotnet::thread_started, dotnet::rule_for_generated_code,
                       python::module_loaded, python::recall_stack,   python::find_stack};
  inherited.fork_detection = platform::detect_forks(&wiped_on_fork, sizeof wiped_on_fork);
}

void watch_process() {
  prepare_lanes();
  watch_forks();
  watch_exit();
}

// No second thread can be here: starting one allocates.
void start_once(Moment moment) {
  const platform::ErrnoKeeper keeper;
  wiped_on_fork.status = Status::off;
  // Starting makes libc allocate. A program's own allocator does not know our bootstrap heap, and may be our caller.
  if (moment == Moment::any && has_own_allocator()) return;
  has_started = true;
  use_bootstrap_heap();
  keeps_early_mappings = true;
  {
    const Muted muted;
    learn_sandbox();
    remember_standard_error();
    resolve_real_functions();
    study_process();
    withdraw_needless_hooks();
  }
  // A sanitizer gets here in the middle of its own start, when it cannot yet serve libc's functions.
  if (!inherited.heap_is_hidden) introduce_process();
  const Muted muted;
  // Failed lookups leave a message, which the program must not find. The second call frees it.
  dlerror(), dlerror();
  use_real_heap();
  keeps_early_mappings = false;
  if (inherited.heap_is_hidden) stay_dormant();
  if (wiped_on_fork.status == Status::tracing) hook_direct_bindings();
  if (is_waiting() && !has_bootstrap_blocks()) {
    bypass_heap_hooks(real<void>(Function::malloc), real<void>(Function::free));
  }
  python::start(hook_python_allocator);
}

}  // namespace tracelens

// AddressSanitizer aborts when another library is preloaded ahead of it, unless told that this is intended.
TRACELENS_EXPORT const char* __asan_default_options() { return "verify_asan_link_order=0"; }  // NOLINT
