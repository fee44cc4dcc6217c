#pragma once

#include <string>

namespace tracelens::which {

struct Program {
  std::string path;  // With symbolic links resolved, as $ORIGIN is.
  bool is_script = false;
};

// The executable that running `command` would start: found on PATH, and through "#!" lines. Throws UserError.
Program find_program(const std::string& command);

}  // namespace tracelens::which
