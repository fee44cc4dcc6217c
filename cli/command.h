// How a subcommand describes itself. Only main.cpp includes CLI11, which is slow to compile.
#pragma once

#include <cstdint>
#include <functional>
#include <string>
#include <variant>
#include <vector>

namespace tracelens::cli {

// A list as an option takes one value each time that it is given. A list as the last positional argument is a program
// and its arguments: all that follows "--", or the program's name, word for word.
struct Option {
  const char* name;  // "-o,--output" for an option, "PROFILE" for a positional argument.
  std::variant<bool*, int64_t*, std::string*, std::vector<std::string>*> target;
  const char* help;
  const char* value_name = nullptr;  // "FILE"
  bool required = false;
  bool is_file_list = false;  // A positional list that is no program: options may follow it.
};

struct Command {
  const char* name;
  const char* summary;  // Empty for a command that is not for users.
  const char* examples;
  std::vector<Option> options;
  std::function<int()> run;  // Returns the exit status, or throws UserError. Keeps the options' targets alive.
  int failure_status = 2;    // For bad usage and UserError.
};

// Prints one line on stderr, after "tracelens: ".
void say(std::string_view message);

// Each subcommand's file defines one of these at namespace scope. Help lists commands by `rank`.
struct Registration {
  Registration(int rank, Command (*describe)());
};

}  // namespace tracelens::cli
