#include "viewer/top/curses_library.h"

namespace tracelens::viewer {

const CursesLibrary& curses() {
#define TRACELENS_LINK(name) ::name,
  static constexpr CursesLibrary kLibrary{TRACELENS_CURSES_FUNCTIONS(TRACELENS_LINK)};
#undef TRACELENS_LINK
  return kLibrary;
}

}  // namespace tracelens::viewer
