// Which library a program would get a function from. The program is not run.
#pragma once

#include <cstdint>
#include <string>
#include <vector>

namespace tracelens::which {

enum class Source : uint8_t { program, preload, dependency };

struct Definition {
  std::string path;
  std::string version;  // Empty if it has none.
  Source source = Source::dependency;
  bool indirect = false;  // The library picks an implementation for the CPU at load time.
};

struct Answer {
  std::string function;
  std::string program;  // The executable: for a script, its interpreter.
  bool is_script = false;
  bool is_static = false;
  bool is_privileged = false;           // The loader ignores LD_PRELOAD for other users.
  std::string version_wanted;           // If the executable itself imports the function.
  std::vector<Definition> definitions;  // In the loader's order, so calls go to the first.
};

// Throws UserError.
Answer look_up(const std::string& function, const std::string& command);

std::string explain(const Answer& answer);

}  // namespace tracelens::which
