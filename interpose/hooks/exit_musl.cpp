// musl runs destructors after exit handlers, and a preloaded library's last. It tells neither of them the status, so
// that is noted on each way into exit.
#include <err.h>

#include <cstdarg>
#include <cstdio>
#include <cstdlib>

#include "interpose/hooks/children.h"
#include "interpose/hooks/exit.h"

using namespace tracelens;

namespace {

using Main = int(int, char**, char**);

Main* programs_main;
int exit_status = 0;  // It stays so when the last thread ends.
decltype(exit)* real_exit;

__attribute__((destructor)) void on_unload() {
  if (!has_started) return;
  if (inherited.is_loaded_late) return finish_process(exit_status, Rest::goes_on);
  // musl does not export the function with which exit does this.
  fflush(nullptr);
  fflush(stdin);
  finish_process(exit_status, Rest::is_up_to_caller);
}

int run_main(int count, char** arguments, char** entries) {
  return exit_status = programs_main(count, arguments, entries);
}

}  // namespace

void tracelens::register_exit_handlers() {
  real_exit = reinterpret_cast<decltype(real_exit)>(platform::next_definition("exit"));
  at_quick_exit([] { finish_process(quick_exit_status, Rest::is_nothing); });
}

TRACELENS_EXPORT int __libc_start_main(Main* main, int count, char** arguments, void* first, void* last,  // NOLINT
                                       void* loaders) {
  programs_main = main;
  auto* next = reinterpret_cast<decltype(__libc_start_main)*>(platform::next_definition("__libc_start_main"));
  return next(run_main, count, arguments, first, last, loaders);
}

TRACELENS_EXPORT void exit(int status) {
  start();
  real_exit(exit_status = status);
  __builtin_unreachable();
}

// libc's own would reach its exit directly.
TRACELENS_EXPORT void verr(int status, const char* format, va_list values) { vwarn(format, values), exit(status); }
TRACELENS_EXPORT void verrx(int status, const char* format, va_list values) { vwarnx(format, values), exit(status); }

TRACELENS_EXPORT void err(int status, const char* format, ...) {
  va_list values;
  va_start(values, format);
  verr(status, format, values);
}

TRACELENS_EXPORT void errx(int status, const char* format, ...) {
  va_list values;
  va_start(values, format);
  verrx(status, format, values);
}
