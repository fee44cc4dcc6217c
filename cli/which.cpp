#include "cli/which/which.h"

#include <cstdio>
#include <memory>

#include "cli/command.h"

namespace tracelens::cli {
namespace {

struct WhichArguments {
  std::string function;
  std::vector<std::string> program;
};

int print_answer(const WhichArguments& arguments) {
  const which::Answer answer = which::look_up(arguments.function, arguments.program.front());
  std::fputs(which::explain(answer).c_str(), stdout);
  return answer.definitions.empty() && !answer.is_static ? 1 : 0;
}

Command describe_which() {
  const auto arguments = std::make_shared<WhichArguments>();
  return {"which",
          "Show the library that defines a function for a program, and what interposes it",
          "tracelens which getpid -- dotnet app.dll\n"
          "LD_PRELOAD=libjemalloc.so.2 tracelens which malloc -- ./app",
          {{"FUNCTION", &arguments->function, "The function's symbol", nullptr, true},
           {"PROGRAM", &arguments->program, "The program, after '--'. It is not run", nullptr, true}},
          [arguments] { return print_answer(*arguments); }};
}

const Registration kWhich(70, describe_which);

}  // namespace
}  // namespace tracelens::cli
