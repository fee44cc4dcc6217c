#include <cstdio>
#include <filesystem>
#include <memory>

#include "cli/command.h"
#include "cli/launch/control.h"
#include "collector/profile/output_file.h"
#include "collector/profile/write.h"
#include "viewer/report/summary.h"

namespace tracelens::cli {
namespace {

struct SnapshotArguments {
  std::string pid;
  std::string output;
  bool leaks = false;
  bool holders = false;

  protocol::Verb verb() const {
    if (holders) return protocol::Verb::holders;
    return leaks ? protocol::Verb::scan : protocol::Verb::snapshot;
  }
};

std::string program_of(const profile::Profile& snapshot) {
  if (snapshot.processes.empty() || snapshot.processes.front().command.empty()) return "";
  return std::filesystem::path(snapshot.processes.front().command.front()).filename();
}

int write_snapshot(const SnapshotArguments& arguments) {
  const launch::TracedProcess process = launch::find_traced_process(launch::parse_pid(arguments.pid));
  if (arguments.output == "-") {
    const profile::Profile snapshot = launch::take_snapshot(process, arguments.verb());
    write_file("-", [&](const Sink& sink) { profile::write_profile(snapshot, sink); });
    std::fputs(viewer::run_summary(snapshot).c_str(), stderr);
    return 0;
  }
  // A path that cannot be written fails before the process is held up.
  std::optional<OutputFile> file;
  if (!arguments.output.empty()) file.emplace(OutputFile::claim(arguments.output, process.pid));
  const profile::Profile snapshot = launch::take_snapshot(process, arguments.verb());
  if (!file) file.emplace(OutputFile::claim_default(".", program_of(snapshot) + ".snapshot", process.pid));
  file->replace(snapshot);
  std::fputs(viewer::run_summary(snapshot).c_str(), stderr);
  if (!file->warning().empty()) say(file->warning());
  say("wrote " + file->path());
  return 0;
}

const Registration kSnapshot(80, [] {
  const auto arguments = std::make_shared<SnapshotArguments>();
  return Command{"snapshot",
                 "Write a profile of a running traced process as it is now",
                 "tracelens snapshot 4711 -o before.json\n"
                 "tracelens snapshot $(pgrep -n redis-server) --leaks\n"
                 "tracelens snapshot 4711 --holders -o now.json",
                 {{"PID", &arguments->pid, "The traced process", nullptr, true},
                  {"--leaks", &arguments->leaks, "Also find its leaks. It stands still during the scan"},
                  {"--holders", &arguments->holders, "Also find the variables that hold its memory. Implies --leaks"},
                  {"-o,--output", &arguments->output,
                   "The profile; - for standard output. %p, %h and %t stand for pid, host and time", "FILE"}},
                 [arguments] { return write_snapshot(*arguments); }};
});

}  // namespace
}  // namespace tracelens::cli
