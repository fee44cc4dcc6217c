// The functions of ncurses that the screen uses. Linux links them in, and macOS loads them when they are first needed.
#pragma once

#define NCURSES_NOMACROS
#include <curses.h>

// clang-format off
#define TRACELENS_CURSES_FUNCTIONS(X) \
  X(newterm) X(endwin) X(newwin) X(delwin) X(raw) X(noecho) X(keypad) X(curs_set) X(start_color) \
  X(use_default_colors) X(init_pair) X(getmaxx) X(getmaxy) X(werase) X(wmove) X(wattrset) X(waddnstr) X(wrefresh) \
  X(wtimeout) X(wgetch)
// clang-format on

namespace tracelens::viewer {

struct CursesLibrary {
// NOLINTNEXTLINE(bugprone-macro-parentheses): the second `name` is a member's.
#define TRACELENS_DECLARE(name) decltype(&::name) name;
  TRACELENS_CURSES_FUNCTIONS(TRACELENS_DECLARE)
#undef TRACELENS_DECLARE
};

const CursesLibrary& curses();  // Throws UserError.

}  // namespace tracelens::viewer
