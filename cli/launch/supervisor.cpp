#include "cli/launch/supervisor.h"

#include <fcntl.h>
#include <poll.h>
#include <sys/wait.h>

#include <algorithm>
#include <filesystem>

namespace tracelens::launch {
namespace {

// When the program closes a pipe or a listening socket, the other side must see that. We keep only standard error, for
// the summary, and what `later_outputs` name. Our own descriptors are the ones that close on exec.
void close_inherited_descriptors(const std::vector<std::string>& later_outputs) {
  std::vector<int> numbers = {STDIN_FILENO, STDOUT_FILENO};
  std::error_code ignored;
  for (const auto& entry : std::filesystem::directory_iterator("/dev/fd", ignored)) {
    numbers.push_back(std::atoi(entry.path().filename().c_str()));
  }
  for (const int number : numbers) {
    const auto is_this = [number](const std::string& path) { return is_named(number, path); };
    if (number != STDERR_FILENO && fcntl(number, F_GETFD) == 0 && std::ranges::none_of(later_outputs, is_this))
      close(number);
  }
}

}  // namespace

Supervisor::Supervisor(pid_t program, const std::vector<std::string>& command, NotifyRelay& notifications,
                       const std::vector<std::string>& later_outputs)
    : program_(program), notifications_(notifications), signals_(program, command) {
  close_inherited_descriptors(later_outputs);
}

Supervisor::Ending Supervisor::wait() {
  while (true) {
    // First, so that no message or signal is missed that the program sent just before its end.
    reap();
    follow_main_process();
    terminal_.follow(main());
    signals_.relay();
    if (program_status_ && has_main_ended()) break;
    if (!signals_.is_holding()) mirror_stop();
    if (!signals_.take_news_of_children()) await_event();
  }
  const int status = main_status_.value_or(*program_status_);
  const bool is_by_interrupt = WIFSIGNALED(status) && WTERMSIG(status) == SIGINT;
  return {*program_status_, status, is_by_interrupt && signals_.was_interrupted_from_terminal()};
}

void Supervisor::await_event() const {
  std::vector<pollfd> events = {{notifications_.descriptor(), POLLIN, 0}};
  for (const int descriptor : signals_.descriptors()) events.push_back({descriptor, POLLIN, 0});
  int timeout_ms = -1;
  if (terminal_.is_open() || main() != program_) timeout_ms = 50;
  if (signals_.is_holding()) timeout_ms = 5;
  poll(events.data(), events.size(), timeout_ms);
}

void Supervisor::reap() {
  const bool inherits_orphans = getpid() == 1 || notifications_.descriptor() >= 0;
  while (true) {
    int status = 0;
    const pid_t ended = waitpid(inherits_orphans ? -1 : program_, &status, WNOHANG);
    if (ended <= 0) return;
    if (ended == program_) program_status_ = status;
    if (ended == main()) main_status_ = status;
  }
}

void Supervisor::follow_main_process() {
  pid_t next = notifications_.relay(main());
  if (next == main() && !program_status_ && has_main_ended()) next = program_;
  if (next == main()) return;
  signals_.set_program(next);
  main_status_.reset();
}

// A main process that is not the program may be reaped by a parent of its own.
bool Supervisor::has_main_ended() const { return main_status_ || (kill(main(), 0) != 0 && errno == ESRCH); }

void Supervisor::mirror_stop() {
  siginfo_t stop{};
  if (waitid(P_PID, main(), &stop, WSTOPPED | WNOHANG) == 0 && stop.si_pid != 0) {
    signals_.stop_like_program(stop.si_status);
  }
}

}  // namespace tracelens::launch
