#include <cstdio>
#include <memory>

#include "base/units.h"
#include "cli/command.h"
#include "cli/launch/control.h"

namespace tracelens::cli {
namespace {

int set_paused(const std::string& pid, bool paused) {
  const uint64_t count = launch::set_paused(launch::find_traced_process(launch::parse_pid(pid)), paused);
  std::fprintf(stderr, "tracelens: recording is %s in %s\n", paused ? "paused" : "on",
               format_count(count, "process", "processes").c_str());
  return 0;
}

Command describe(const char* name, const char* summary, const char* example, bool paused) {
  const auto pid = std::make_shared<std::string>();
  return {name, summary, example, {{"PID", pid.get(), "Any traced process of the run", nullptr, true}}, [=] {
            return set_paused(*pid, paused);
          }};
}

const Registration kPause(81, [] {
  return describe("pause", "Stop recording a running program, which goes on", "tracelens pause 4711", true);
});
const Registration kResume(82, [] {
  return describe("resume", "Record again after a pause, or end a --delay now", "tracelens resume 4711", false);
});

}  // namespace
}  // namespace tracelens::cli
