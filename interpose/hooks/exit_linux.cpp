#include <unistd.h>

#include <cstdlib>

#include "interpose/hooks/children.h"
#include "interpose/hooks/exit.h"

using namespace tracelens;

TRACELENS_EXPORT void quick_exit(int status) {
  quick_exit_status = status;
  TRACELENS_REAL(quick_exit)(status);
  __builtin_unreachable();
}

TRACELENS_EXPORT void _exit(int status) {  // NOLINT
  finish_process(status);
  TRACELENS_REAL(_exit)(status);
  __builtin_unreachable();
}

TRACELENS_EXPORT void _Exit(int status) {  // NOLINT
  finish_process(status);
  TRACELENS_REAL(_Exit)(status);
  __builtin_unreachable();
}
