#include "interpose/session/startup.h"

#include <dlfcn.h>

#include <utility>

#include "interpose/hooks/hooks.h"
#include "interpose/hooks/needless_hooks.h"
#include "interpose/hooks/real.h"
#include "interpose/session/environment.h"
#include "interpose/session/hook_scope.h"
#include "interpose/session/log.h"
#include "interpose/session/modules.h"
#include "interpose/unwind/libunwind.h"

namespace tracelens {

std::atomic<bool> has_started;

namespace {

bool has_own_allocator() {
  static bool has_looked = false;
  static bool found = false;
  if (!std::exchange(has_looked, true)) {
    os::for_each_module([](const os::Module& module) {
      found |= module.path[0] == '\0' && os::redirect_definition(module, "malloc", nullptr) != nullptr;
    });
  }
  return found;
}

bool has_sanitizer() {
  for (const char* marker : {"__asan_init", "__tsan_init", "__msan_init", "__lsan_init"}) {
    if (os::is_defined(marker)) return true;
  }
  return false;
}

void study_allocator() {
  os::find_module(reinterpret_cast<uintptr_t>(&start_once), session.tracer);
  os::find_module(reinterpret_cast<uintptr_t>(os::next_definition("malloc")), session.allocator);
  session.loader = os::loader_module();
  session.libc = os::libc_module();
  // musl, whose loader is its libc, calls its own malloc through the same symbol as the program.
  session.allocator_is_foreign =
      session.allocator.start != session.libc.start || session.allocator.start == session.loader.start;

  session.heap_is_hidden = has_sanitizer();
}

void introduce_process() {
  {
    const Muted muted;
    prepare_lanes();
    watch_forks();
    watch_exit();
  }
  process.status = Status::not_joined;
  if (!ensure_joined()) return;
  announce_loaded_modules();
  // The collector withdraws the second of these if that malloc turns out to pass its calls on to us.
  if (HookScope scope{unwind::caller_frame()}; scope && (session.heap_is_hidden || has_own_allocator())) {
    scope.send(wire::MessageType::untraced, {},
               session.heap_is_hidden ? "it was built with a sanitizer, such as AddressSanitizer, which must own the "
                                        "heap. Trace a build without -fsanitize"
                                      : "an allocator is linked into it, and a program's own malloc cannot be "
                                        "interposed. Link the allocator as a shared library");
  }
}

__attribute__((constructor)) void on_load() {
  start(Moment::may_allocate);
  const os::ErrnoKeeper keeper;
  if (session.heap_is_hidden) introduce_process();
  publish_session();
}

}  // namespace

// No second thread can be here: starting one allocates.
void start_once(Moment moment) {
  const os::ErrnoKeeper keeper;
  process.status = Status::off;
  // Starting makes libc allocate. A program's own allocator does not know our bootstrap heap, and may be our caller.
  if (moment == Moment::any && has_own_allocator()) return;
  has_started = true;
  use_bootstrap_heap();
  {
    const Muted muted;
    remember_standard_error();
    resolve_real_functions();
    study_allocator();
    withdraw_needless_hooks();
    os::zero_in_forked_children(&process, sizeof process);
    session.is_emulated = os::is_emulated();
  }
  // A sanitizer gets here in the middle of its own start, when it cannot yet serve libc's functions.
  if (!session.heap_is_hidden) introduce_process();
  const Muted muted;
  // Failed lookups leave a message, which the program must not find. The second call frees it.
  dlerror(), dlerror();
  use_real_heap();
  if (process.status == Status::tracing) hook_direct_bindings();
}

bool apply_settings() {
  const wire::Settings& settings = session.settings;
  if (settings.unwinder != wire::Unwinder::fast && !unwind::libunwind::load()) {
    complain("cannot load libunwind.so.8, so the program runs untraced. Install it, or use the fast unwinder.");
    return false;
  }
  // Other allocators pack their smallest blocks eight bytes apart.
  if (!session.live.create(session.allocator_is_foreign ? 3 : 4, settings.sample_bytes != 0)) {
    complain("there is no memory for tracing, so the program runs untraced.");
    return false;
  }
  session.describes_events = settings.log || settings.events;
  session.skips_unknown_frees = settings.sample_bytes != 0 || session.heap_is_hidden;
  if (session.skips_unknown_frees) FreeFilter::open();
  return true;
}

}  // namespace tracelens

// AddressSanitizer aborts when another library is preloaded ahead of it, unless told that this is intended.
TRACELENS_EXPORT const char* __asan_default_options() { return "verify_asan_link_order=0"; }  // NOLINT
