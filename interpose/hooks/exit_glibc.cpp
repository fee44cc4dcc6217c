// Exit handlers run in the reverse of their order, so ours must be registered first. Other libraries' constructors run
// before ours: the hooks on registration are here only to get ahead of them.
#include <cstdio>
#include <cstdlib>

#include "interpose/hooks/children.h"
#include "interpose/hooks/exit.h"

extern "C" int __cxa_atexit(void (*)(void*), void*, void*);  // NOLINT
extern "C" int __cxa_at_quick_exit(void (*)(void*), void*);  // NOLINT
extern "C" void __cxa_finalize(void*);                       // NOLINT

using namespace tracelens;

namespace {

// Does all that exit would still do, so that none of it waits for the collector.
void finish_exit(int status, void* /*unused*/) {
  if (inherited.is_loaded_late) return finish_process(status, Rest::goes_on);
  // Again, for a second thread that exits meanwhile, and for the parent if this is a vfork child.
  TRACELENS_REAL(on_exit)(finish_exit, nullptr);
  // A sanitizer registers its handlers with libc directly, and earlier than we can.
  __cxa_finalize(nullptr);
  // Despite its name it closes nothing: it is the very function with which exit flushes the streams.
  fcloseall();
  finish_process(status, Rest::is_nothing);
  platform::exit_process(status);
}

// The library cannot start inside a program's own allocator, but its handler must be first all the same.
void register_first() {
  start();
  // A sanitizer gets here in the middle of its own start, when it cannot yet serve libc's functions.
  if (!inherited.heap_is_hidden) register_exit_handlers();
}

}  // namespace

void tracelens::register_exit_handlers() {
  static bool is_registered = false;
  if (std::exchange(is_registered, true)) return;
  TRACELENS_REAL(on_exit)(finish_exit, nullptr);
  TRACELENS_REAL(__cxa_at_quick_exit)([](void*) { finish_process(quick_exit_status, Rest::is_nothing); }, nullptr);
}

TRACELENS_EXPORT int __cxa_atexit(void (*handler)(void*), void* argument, void* module) {  // NOLINT
  register_first();
  return TRACELENS_REAL(__cxa_atexit)(handler, argument, module);
}

TRACELENS_EXPORT int __cxa_at_quick_exit(void (*handler)(void*), void* module) {  // NOLINT
  register_first();
  return TRACELENS_REAL(__cxa_at_quick_exit)(handler, module);
}

TRACELENS_EXPORT int on_exit(void (*handler)(int, void*), void* argument) {
  register_first();
  return TRACELENS_REAL(on_exit)(handler, argument);
}
