#include "viewer/top/curses_library.h"

#include <dlfcn.h>

#include "base/error.h"

namespace tracelens::viewer {
namespace {

void* find_in_curses(const char* name) {
  static void* const library = dlopen("/usr/lib/libncurses.5.4.dylib", RTLD_NOW);
  void* const function = library != nullptr ? dlsym(library, name) : nullptr;
  if (function == nullptr) throw UserError("cannot load the system's ncurses. Use --once.");
  return function;
}

}  // namespace

const CursesLibrary& curses() {
#define TRACELENS_FIND(name) reinterpret_cast<decltype(&::name)>(find_in_curses(#name)),
  static const CursesLibrary library{TRACELENS_CURSES_FUNCTIONS(TRACELENS_FIND)};
#undef TRACELENS_FIND
  return library;
}

}  // namespace tracelens::viewer
