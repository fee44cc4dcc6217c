#include "cli/launch/run.h"

#include <fmt/format.h>
#include <sys/resource.h>
#include <sys/wait.h>

#include <algorithm>

#include "cli/launch/collector_link.h"
#include "cli/launch/program_process.h"
#include "cli/launch/supervisor.h"

namespace tracelens::launch {
namespace {

// A shell shows a death by signal N as the status 128 + N, and so does `run`, but for two parents that act on the
// difference. A script goes on after Ctrl-C if its command exited. systemd takes a death by SIGTERM for a clean stop,
// and the status 143 for a failure.
bool must_die_by_signal(const Supervisor::Ending& ending) {
  return ending.is_by_terminal_interrupt ||
         (WIFSIGNALED(ending.main_status) && names_process(kServicePidVariable, getpid()));
}

// Not those that the program inherits as ignored, as under nohup.
std::vector<int> signals_that_ask_to_end() {
  std::vector<int> numbers = {SIGHUP, SIGINT, SIGQUIT, SIGTERM};
  std::erase_if(numbers, [](int number) {
    struct sigaction action {};
    return sigaction(number, nullptr, &action) == 0 && action.sa_handler == SIG_IGN;
  });
  return numbers;
}

}  // namespace

Outcome run(const std::vector<std::string>& command, const Summarize& summarize, const std::function<void()>& on_wait,
            const std::vector<std::string>& later_outputs,
            const std::function<void(int64_t pid, const std::string& session)>& on_start) {
  NotifyRelay notifications;
  const ProgramProcess program(command);
  const CollectorLink collector(program.pid(), command, summarize);

  const std::vector<int> requests_to_end = signals_that_ask_to_end();
  std::optional<Supervisor> supervisor(std::in_place, program.pid(), command, notifications, later_outputs);
  program.start(collector.session());
  if (on_start) on_start(program.pid(), collector.session());
  const Supervisor::Ending ending = supervisor->wait();
  const SignalSource late_signals;
  supervisor.reset();

  if (const int error = program.start_error(); error != 0) {
    collector.cancel();
    return {.exit_status = error == ENOENT ? 127 : 126,
            .failure = fmt::format("cannot run {}: {}. Check its name and its permissions.", command.front(),
                                   describe_error(error))};
  }
  Outcome outcome = collector.finish(ending.program_status, on_wait);
  // Unless the collector's failure has set another status.
  if (outcome.exit_status == shell_status(ending.program_status)) {
    outcome.exit_status = shell_status(ending.main_status);
    if (must_die_by_signal(ending)) outcome.fatal_signal = WTERMSIG(ending.main_status);
  }
  while (const std::optional<Signal> signal = late_signals.take()) {
    if (std::ranges::count(requests_to_end, signal->number) == 0) continue;
    outcome.late_signal = signal->number;
    // Untraced, the calling script would have gone on by now, and Ctrl-C would have stopped it.
    if (signal->number == SIGINT && !signal->is_from_process) {
      outcome.exit_status = 128 + SIGINT;
      outcome.fatal_signal = SIGINT;
    }
  }
  return outcome;
}

int shell_status(int wait_status) {
  return WIFSIGNALED(wait_status) ? 128 + WTERMSIG(wait_status) : WEXITSTATUS(wait_status);
}

int end_like_program(const Outcome& outcome) {
  if (outcome.fatal_signal != 0) {
    // Our core file would replace the program's.
    const rlimit no_core{};
    setrlimit(RLIMIT_CORE, &no_core);
    raise_by_default(outcome.fatal_signal);
  }
  return outcome.exit_status;
}

}  // namespace tracelens::launch
