// Only the functions that excuse blocks are exported. Programs that ask whether they are sanitized look for others:
// __lsan_init, __asan_init, __lsan_do_leak_check.
#include "interpose/hooks/sanitizer_interface.h"

#include <cstring>

#include "interpose/hooks/real.h"
#include "interpose/hooks/start.h"
#include "interpose/record/hook_scope.h"

namespace tracelens {
namespace {

using protocol::Advice;

struct Imports {
  bool excuses_blocks, disables, enables, checks, moves_break;
} imports;

void note_import(const char* name) {
  const auto is = [&](const char* other) { return strcmp(name, other) == 0; };
  if (name[0] != '_' || name[1] != '_') return;
  imports.moves_break |= is("__sbrk");
  if (name[2] != 'l') return;
  imports.excuses_blocks |= is("__lsan_ignore_object") || is("__lsan_register_root_region");
  imports.disables |= is("__lsan_disable");
  imports.enables |= is("__lsan_enable");
  imports.checks |= is("__lsan_do_leak_check") || is("__lsan_do_recoverable_leak_check");
}

int find_no_leak() { return 0; }

void study_imports(const platform::Module& module) {
  imports = {};
  const bool is_executable = module.path[0] == '\0';
  platform::for_each_import(module, !is_executable, note_import);
  // tcmalloc takes its memory through this name, which no hook sees.
  if (imports.moves_break) standing_advice.module_that_moves_break = module.start;
  if (!imports.excuses_blocks && imports.disables != imports.enables) {
    // One of the pair is of no use alone, so the module only tests for it.
    platform::rebind_import(module, imports.disables ? "__lsan_disable" : "__lsan_enable", nullptr);
  } else if (imports.checks && (imports.excuses_blocks || imports.disables)) {
    // Having found one function, it may call these without a test.
    for (const char* name : {"__lsan_do_leak_check", "__lsan_do_recoverable_leak_check"}) {
      platform::rebind_import(module, name, reinterpret_cast<const void*>(find_no_leak));
    }
  }
}

// A real sanitizer, loaded after us, gets the call instead.
bool is_passed_on(Function function, const void* first = nullptr, size_t second = 0) {
  start(Moment::may_allocate);
  if (!inherited.heap_is_hidden) return false;
  const platform::ErrnoKeeper keeper;
  real<void(const void*, size_t)>(function)(first, second);
  return true;
}

[[gnu::always_inline]] inline void advise(Advice advice, uintptr_t first, size_t second = 0) {
  if (HookScope scope{unwind::caller_frame()}) scope.advise(advice, first, second);
}

}  // namespace

void offer_sanitizer_interface() {
  if (!inherited.heap_is_hidden) return platform::for_each_module(study_imports);
#define TRACELENS_ROW(name, ...) resolve_real_function(Function::name);
  TRACELENS_SANITIZER_CALLS(TRACELENS_ROW)
#undef TRACELENS_ROW
}

}  // namespace tracelens

using namespace tracelens;

// NOLINTBEGIN: the names are LeakSanitizer's

TRACELENS_EXPORT void __lsan_ignore_object(const void* inside) {
  if (!is_passed_on(Function::__lsan_ignore_object, inside)) advise(Advice::ignore_block, uintptr_t(inside));
}

TRACELENS_EXPORT void __lsan_disable() {
  if (!is_passed_on(Function::__lsan_disable) && this_thread().ignoring++ == 0) advise(Advice::ignore_thread, 1);
}

TRACELENS_EXPORT void __lsan_enable() {
  if (is_passed_on(Function::__lsan_enable) || this_thread().ignoring == 0) return;
  if (--this_thread().ignoring == 0) advise(Advice::ignore_thread, 0);
}

TRACELENS_EXPORT void __lsan_register_root_region(const void* start, size_t bytes) {
  if (is_passed_on(Function::__lsan_register_root_region, start, bytes)) return;
  advise(Advice::add_roots, uintptr_t(start), bytes);
}

TRACELENS_EXPORT void __lsan_unregister_root_region(const void* start, size_t bytes) {
  if (is_passed_on(Function::__lsan_unregister_root_region, start, bytes)) return;
  advise(Advice::remove_roots, uintptr_t(start), bytes);
}

// NOLINTEND
