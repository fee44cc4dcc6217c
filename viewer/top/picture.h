// What passes between the dashboard and the terminal, so that neither knows the other.
#pragma once

#include <optional>

#include "viewer/report/terminal.h"

namespace tracelens::viewer {

struct ScreenSize {
  size_t columns = 0;
  size_t rows = 0;
};

struct Picture {
  std::vector<Line> lines;  // The screen cuts those that are too long.
  std::optional<size_t> selected;
};

struct Key {
  enum class Kind : uint8_t {
    character,
    up,
    down,
    left,
    right,
    page_up,
    page_down,
    home,
    end,
    enter,
    backspace,
    escape,
    interrupt,
    other
  };

  Kind kind = Kind::other;
  char byte = 0;  // Of a character.
};

}  // namespace tracelens::viewer
