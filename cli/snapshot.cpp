#include "cli/snapshot.h"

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
  SnapshotFile file(arguments.output, process.pid);
  file.write(launch::take_snapshot(process, arguments.verb()));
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

SnapshotFile::SnapshotFile(const std::string& path, int64_t pid) : pid_(pid), is_standard_output_(path == "-") {
  if (!path.empty() && !is_standard_output_) file_.emplace(OutputFile::claim(path, pid));
}

void SnapshotFile::write(const profile::Profile& snapshot) {
  if (is_standard_output_) {
    write_file("-", [&](const Sink& sink) { profile::write_profile(snapshot, sink); });
  } else {
    if (!file_) file_.emplace(OutputFile::claim_default(".", program_of(snapshot) + ".snapshot", pid_));
    file_->replace(snapshot);
  }
  std::fputs(viewer::run_summary(snapshot).c_str(), stderr);
  if (!file_) return;
  if (!file_->warning().empty()) say(file_->warning());
  say("wrote " + file_->path());
}

}  // namespace tracelens::cli
