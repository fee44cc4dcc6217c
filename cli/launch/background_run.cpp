#include "cli/launch/background_run.h"

#include <fcntl.h>
#include <fmt/format.h>
#include <poll.h>
#include <sys/wait.h>

#include <csignal>
#include <sstream>

#include "base/error.h"
#include "base/temporary_file.h"
#include "cli/launch/channel.h"
#include "cli/launch/program_process.h"
#include "collector/platform/platform.h"

namespace tracelens::launch {
namespace {

// The child's one line to its parent: the program's pid and the session, or 0 and why it could not start.
void tell_parent(const Descriptor& parent, int64_t pid, const std::string& text) {
  transmit(parent, fmt::format("{} {}\n", pid, text));
}

void leave_terminal(const Descriptor& silent_input, const Descriptor& spool) {
  if (isatty(STDIN_FILENO) == 1) dup2(silent_input.get(), STDIN_FILENO);
  for (const int output : {STDOUT_FILENO, STDERR_FILENO}) {
    if (isatty(output) == 1) dup2(spool.get(), output);
  }
}

// TRACELENS_SESSION is "pid:uid:name:token".
std::string name_in_session(const std::string& session) {
  std::istringstream fields(session);
  std::string field;
  for (int count = 0; count < 3; ++count) std::getline(fields, field, ':');
  return field;
}

}  // namespace

BackgroundRun::BackgroundRun(const std::vector<std::string>& command, const Summarize& summarize,
                             const std::function<void(const Outcome&)>& report, bool keeps_terminal) {
  constexpr int kOwnFailure = 125;
  if (keeps_terminal) {
    spool_ = open_spool();
    fcntl(spool_.get(), F_SETFL, O_APPEND);
  }
  // Not /dev/null: a program that waits for a key would take the end of its input for one.
  Channel input;
  Channel channel;
  pid_ = fork_for_program();
  if (pid_ == 0) {
    try {
      input.near = Descriptor();
      if (spool_) leave_terminal(input.far, spool_);
      const auto on_start = [&](int64_t pid, const std::string& session) { tell_parent(channel.far, pid, session); };
      const auto on_wait = [] {};
      const Outcome outcome = run(command, summarize, on_wait, {}, on_start);
      report(outcome);
      _exit(outcome.exit_status);
    } catch (const std::exception& error) {
      tell_parent(channel.far, 0, error.what());
      _exit(kOwnFailure);
    }
  }
  silent_input_ = std::move(input.near);
  channel.far = Descriptor();
  std::istringstream line(receive(channel.near, true));
  std::string text;
  std::getline(line >> program_.pid >> std::ws, text);
  if (program_.pid == 0) throw UserError(text.empty() ? "cannot start the program: `run` ended at once." : text);
  program_.session_name = name_in_session(text);
}

BackgroundRun::~BackgroundRun() {
  if (pid_ != 0) finish([] {});
}

int BackgroundRun::finish(const std::function<void()>& on_wait) {
  constexpr int kLookIntervalMs = 10;
  constexpr int kSilentLooks = 200;
  // The program, and not `run`, is asked: if it has ended by itself, its status must stand.
  const bool is_running = !is_exiting_ && !platform::ProcessHandle(program_.pid).has_ended();
  int status = 0;
  bool has_ended = waitpid(pid_, &status, WNOHANG) != 0;
  const bool is_ended_by_us = !has_ended && is_running && kill(pid_, SIGTERM) == 0;
  for (int looks = 0; !has_ended; ++looks) {
    pass_on_output();
    if (looks == kSilentLooks) {
      silent_input_ = Descriptor();
      on_wait();
    }
    poll(nullptr, 0, kLookIntervalMs);
    has_ended = waitpid(pid_, &status, WNOHANG) != 0;
  }
  pid_ = 0;
  pass_on_output();
  return is_ended_by_us && shell_status(status) == 128 + SIGTERM ? 0 : shell_status(status);
}

void BackgroundRun::pass_on_output() {
  char buffer[65536];
  for (ssize_t got = 0; spool_ && (got = pread(spool_.get(), buffer, sizeof buffer, passed_on_)) > 0;) {
    passed_on_ += got;
    std::fwrite(buffer, 1, got, stdout);
  }
  std::fflush(stdout);
}

}  // namespace tracelens::launch
