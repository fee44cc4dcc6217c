#include <fcntl.h>
#include <fmt/format.h>
#include <poll.h>

#include <chrono>
#include <csignal>
#include <thread>

#include "base/environment.h"
#include "base/units.h"
#include "cli/launch/attachment.h"
#include "cli/launch/channel.h"
#include "cli/recording_options.h"
#include "cli/snapshot.h"
#include "viewer/report/summary.h"

namespace tracelens::cli {
namespace {

using Clock = std::chrono::steady_clock;

struct AttachArguments {
  std::string pid;
  std::string duration;
  bool leaks = false;
  bool holders = false;
  RecordingOptions recording;

  protocol::Verb last_look() const {
    if (holders) return protocol::Verb::holders;
    return leaks ? protocol::Verb::scan : protocol::Verb::snapshot;
  }
};

// The first Ctrl-C, SIGTERM or SIGHUP ends the recording. A second ends this command, and the collector finishes alone.
class Interruptions {
 public:
  Interruptions() {
    writing_end = channel_.far.get();
    struct sigaction action {};
    action.sa_handler = [](int /*signal*/) { std::ignore = write(writing_end, "", 1); };
    action.sa_flags = SA_RESETHAND | SA_RESTART;
    for (const int signal : {SIGINT, SIGTERM, SIGHUP}) {
      // nohup has asked for that.
      if (signal != SIGHUP || std::signal(signal, SIG_DFL) != SIG_IGN) {
        sigaction(signal, &action, nullptr);
      } else {
        std::signal(signal, SIG_IGN);
      }
    }
  }

  int descriptor() const { return channel_.near.get(); }

 private:
  static inline int writing_end = -1;
  launch::Channel channel_;
};

// Returns when the time is up, on an interruption, when `descriptor` is readable, or when `has_ended` says so.
void record(int64_t pid, std::optional<uint64_t> duration_ns, const Interruptions& interruptions, int descriptor,
            const std::function<bool()>& has_ended) {
  constexpr int64_t kLongestNapMs = 100;
  say(duration_ns ? fmt::format("attached to process {}, and recording for {}", pid, format_duration(*duration_ns))
                  : fmt::format("attached to process {0}, and recording until Ctrl-C or `tracelens detach {0}`", pid));
  const Clock::time_point start = Clock::now();
  pollfd events[] = {{interruptions.descriptor(), POLLIN, 0}, {descriptor, POLLIN, 0}};
  for (int64_t nap_ms = kLongestNapMs; !has_ended();) {
    if (duration_ns) {
      const auto elapsed_ns = static_cast<uint64_t>((Clock::now() - start) / std::chrono::nanoseconds(1));
      if (elapsed_ns >= *duration_ns) return;
      nap_ms = static_cast<int64_t>(std::min<uint64_t>((*duration_ns - elapsed_ns) / 1'000'000 + 1, kLongestNapMs));
    }
    if (poll(events, std::size(events), static_cast<int>(nap_ms)) > 0) return;
  }
}

// A process that was started with the library keeps its collector, so this is a resume, a snapshot and a pause.
int attach_to_traced(const AttachArguments& arguments, launch::TracedProcess process,
                     std::optional<uint64_t> duration_ns, const Interruptions& interruptions) {
  if (const char* option = arguments.recording.first_given()) {
    throw UserError(
        fmt::format("{}: process {} is paused in a recording that has fixed that. Leave it out.", option, process.pid));
  }
  SnapshotFile file(variable("TRACELENS_OUTPUT"), process.pid);
  std::optional<launch::Resumption> resumption(process);
  bool is_traced = true;
  record(process.pid, duration_ns, interruptions, -1, [&] {
    is_traced = launch::is_still_traced(process);
    return !is_traced || launch::is_paused(process);
  });
  if (!is_traced || !launch::is_still_traced(process)) {
    throw UserError(fmt::format("process {} has ended. What was recorded is in the profile of its run.", process.pid));
  }
  resumption.reset();
  file.write(launch::take_snapshot(process, arguments.last_look()));
  return 0;
}

// Nothing if the process is not being traced. The session of a killed `attach` gets a moment to end.
std::optional<launch::TracedProcess> find_paused_session(int64_t pid, std::string& dead_session) {
  using namespace std::chrono_literals;
  const Clock::time_point limit = Clock::now() + 30s;
  for (Clock::time_point deadline = Clock::now() + 1s; Clock::now() < deadline; std::this_thread::sleep_for(10ms)) {
    std::optional<launch::TracedProcess> traced = launch::find_live_session(pid, dead_session);
    if (!traced || launch::is_paused(*traced)) return traced;
    // Its last leak scan can take long.
    if (Clock::now() < limit && launch::is_ending(*traced)) deadline = Clock::now() + 1s;
  }
  throw UserError(fmt::format(
      "cannot attach to process {}: it is being traced already. Use `tracelens snapshot` or `tracelens top`.", pid));
}

int attach(const AttachArguments& arguments) {
  const int64_t pid = launch::parse_pid(arguments.pid);
  std::optional<uint64_t> duration_ns;
  if (!arguments.duration.empty()) duration_ns = parse_duration(arguments.duration, "--for");
  arguments.recording.put_in_environment();
  unsetenv("TRACELENS_WAIT");
  std::string dead_session;
  const std::optional<launch::TracedProcess> traced = find_paused_session(pid, dead_session);
  const Interruptions interruptions;
  if (traced) return attach_to_traced(arguments, *traced, duration_ns, interruptions);
  launch::Attachment attachment(pid, arguments.last_look(), viewer::run_summary, dead_session);
  record(pid, duration_ns, interruptions, attachment.descriptor(), [] { return false; });
  const launch::Outcome outcome = attachment.detach([] { say("writing the profile..."); });
  if (!outcome.failure.empty()) throw UserError(outcome.failure);
  std::fputs(outcome.summary.c_str(), stderr);
  say("wrote " + outcome.path);
  return 0;
}

int detach(const std::string& pid) {
  const launch::TracedProcess process = launch::find_traced_process(launch::parse_pid(pid));
  const std::string path = launch::detach(process);
  if (path.empty()) {
    say(fmt::format("process {} was started with tracelens, so its library stays. Recording is paused", process.pid));
    return 0;
  }
  inject::Injector::end(process.pid, process.session_name);
  say(fmt::format("detached from process {}, and wrote {}", process.pid, path));
  return 0;
}

const Registration kAttach(1, [] {
  const auto arguments = std::make_shared<AttachArguments>();
  Command command{
      "attach",
      "Trace a process that is already running, and write a profile",
      "tracelens attach 4711 --for 30s --leaks\n"
      "tracelens attach $(pgrep -n redis-server) --holders -o redis.json\n"
      "sudo tracelens attach $(docker inspect -f '{{.State.Pid}}' shop) --sample 512KiB",
      {{"PID", &arguments->pid, "The process", nullptr, true},
       {"--for", &arguments->duration,
        "Detach after this long (default: at Ctrl-C, 'tracelens detach' or the program's end)", "TIME"},
       {"--leaks", &arguments->leaks, "At the end, find the leaks among the blocks allocated since attaching"},
       {"--holders", &arguments->holders, "Also find the variables that hold the others. Implies --leaks"}},
      [arguments] { return attach(*arguments); }};
  arguments->recording.declare(command);
  return command;
});

const Registration kDetach(83, [] {
  const auto pid = std::make_shared<std::string>();
  return Command{"detach",
                 "End the recording of an 'attach', and leave the process as it was",
                 "tracelens detach 4711",
                 {{"PID", pid.get(), "The process, or a child that it has started since", nullptr, true}},
                 [pid] { return detach(*pid); }};
});

}  // namespace
}  // namespace tracelens::cli
