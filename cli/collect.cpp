#include <memory>

#include "cli/command.h"
#include "collector/server/collect.h"

namespace tracelens::cli {
namespace {

struct CollectArguments {
  int64_t pid = 0;
  std::vector<std::string> command;
};

const Registration kCollect(100, [] {
  auto arguments = std::make_shared<CollectArguments>();
  return Command{
      "collect",
      "",
      "",
      {{"--pid", &arguments->pid, "The first traced process", "PID", true},
       {"COMMAND", &arguments->command, "Its command", nullptr, true}},
      [arguments]() -> int { server::collect(arguments->pid, arguments->command, server::Starter::library); }};
});

}  // namespace
}  // namespace tracelens::cli
