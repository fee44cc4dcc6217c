// Exit handlers run in the reverse of their order, so ours must be registered first. Other libraries' constructors run
// before ours: the hooks on registration are here only to start the library ahead of them.
#include <cstdlib>

#include "interpose/hooks/children.h"
#include "interpose/hooks/exit.h"

extern "C" int __cxa_atexit(void (*)(void*), void*, void*);  // NOLINT
extern "C" int __cxa_at_quick_exit(void (*)(void*), void*);  // NOLINT

using namespace tracelens;

void tracelens::register_exit_handlers() {
  TRACELENS_REAL(on_exit)([](int status, void*) { finish_process(status); }, nullptr);
  TRACELENS_REAL(__cxa_at_quick_exit)([](void*) { finish_process(quick_exit_status); }, nullptr);
}

TRACELENS_EXPORT int __cxa_atexit(void (*handler)(void*), void* argument, void* module) {  // NOLINT
  return TRACELENS_REAL(__cxa_atexit)(handler, argument, module);
}

TRACELENS_EXPORT int __cxa_at_quick_exit(void (*handler)(void*), void* module) {  // NOLINT
  return TRACELENS_REAL(__cxa_at_quick_exit)(handler, module);
}

TRACELENS_EXPORT int on_exit(void (*handler)(int, void*), void* argument) {
  return TRACELENS_REAL(on_exit)(handler, argument);
}
