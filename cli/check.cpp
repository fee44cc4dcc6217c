#include <memory>

#include "cli/checking.h"

namespace tracelens::cli {
namespace {

struct CheckArguments {
  std::string path;
  CheckOptions options;
};

Command describe_check() {
  const auto arguments = std::make_shared<CheckArguments>();
  Command command{"check",
                  "Exit 1 if any process is over a limit or made a bad free; with no limit, if any leaked",
                  "tracelens check tests.json\n"
                  "tracelens check tests.json --max-peak 200MB --max-rss 1GB --max-allocations 50000\n"
                  "tracelens check tests.json --suppress lsan.supp --program unit_tests --junit leaks.xml",
                  {{"PROFILE", &arguments->path, "A profile or a snapshot", nullptr, true}},
                  [arguments] { return Check(arguments->options).run(arguments->path, stdout); }};
  arguments->options.declare(command);
  return command;
}

const Registration kCheck(50, describe_check);

}  // namespace
}  // namespace tracelens::cli
