#include <unistd.h>

#include <cstdlib>

#include "interpose/hooks/children.h"
#include "interpose/hooks/exit.h"

using namespace tracelens;

TRACELENS_EXPORT void quick_exit(int status) {
  quick_exit_status = status;
  // Not by its declared type: clang gives one that does not return the same symbol as one that does.
  real<void(int)>(Function::quick_exit)(status);
  __builtin_unreachable();
}

namespace {

[[noreturn, gnu::always_inline]] inline void exit_through(Function function, int status) {
  auto* next = real<void(int)>(function);
  // Another interposer gets its turn.
  const bool is_libcs = inherited.libc.contains(reinterpret_cast<uintptr_t>(next));
  finish_process(status, is_libcs ? Rest::is_nothing : Rest::is_up_to_caller);
  next(status);
  __builtin_unreachable();
}

}  // namespace

TRACELENS_EXPORT void _exit(int status) { exit_through(Function::_exit, status); }  // NOLINT
TRACELENS_EXPORT void _Exit(int status) { exit_through(Function::_Exit, status); }  // NOLINT
