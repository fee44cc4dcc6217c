#include "cli/launch/witness.h"

#include <poll.h>
#include <sys/socket.h>
#include <sys/wait.h>

#include "cli/launch/channel.h"
#include "collector/platform/platform.h"

namespace tracelens::launch {
namespace {

// Only a process's parent is told of its stop, so the witness has to look.
constexpr int kLookIntervalMs = 100;

// Keeps `run` and the program stopped together, when a signal to one pid has parted them. Returns whether both are
// stopped now.
bool stop_together(pid_t run, pid_t program, pid_t group_witness, bool were_both_stopped) {
  if (state_of(run) != ProcessState::stopped) return false;
  if (state_of(program) == ProcessState::stopped) return true;
  const bool was_group_stopped = state_of(group_witness) == ProcessState::stopped && getpgid(program) == getpgid(run);
  if (!were_both_stopped && !was_group_stopped) {
    kill(program, SIGSTOP);
    return true;
  }
  if (was_group_stopped) kill(group_witness, SIGCONT);
  kill(run, SIGCONT);
  return false;
}

}  // namespace

Witness::Witness(pid_t program, const std::vector<std::string>& command, const Witness* in_group) : program_(program) {
  Channel channel;
  const pid_t run = getpid();
  pid_ = fork_helper(channel.far);
  if (pid_ < 0) platform::fail("start a process to watch for signals");
  if (pid_ == 0) {
    if (in_group != nullptr) setsid();
    // So `pkill tracelens` does not reach the witness, and `pkill -f PROGRAM` does.
    rename_process(kWitnessName, command);
    serve(channel.far, run, program, in_group);
  }
  socket_ = std::move(channel.near);
}

Witness::~Witness() {
  // Otherwise it would take the closing of the socket for our death. One that has died may have been reaped.
  if (waitpid(pid_, nullptr, WNOHANG) != 0) return;
  kill(pid_, SIGKILL);
  waitpid(pid_, nullptr, 0);
}

// Sends a Signal for each that arrives, and an empty one in answer to a request.
void Witness::serve(const Descriptor& socket, pid_t run, pid_t program, const Witness* in_group) {
  const SignalSource signals;
  const auto report = [&](const Signal& signal) { send(socket.get(), &signal, sizeof signal, MSG_NOSIGNAL); };
  const auto report_all = [&] {
    while (const std::optional<Signal> signal = signals.take()) report(*signal);
  };
  bool are_both_stopped = false;
  while (true) {
    pollfd events[] = {{socket.get(), POLLIN, 0}, {signals.descriptor(), POLLIN, 0}};
    if (poll(events, 2, in_group != nullptr ? kLookIntervalMs : -1) == 0) {
      are_both_stopped = stop_together(run, program, in_group->pid(), are_both_stopped);
    }
    report_all();
    if (events[0].revents == 0) continue;

    Request request{};
    if (retry([&] { return read(socket.get(), &request, sizeof request); }) <= 0) break;
    program = request.program;
    are_both_stopped = request.expects_stop;
    await_group_signals();
    report_all();
    report({});
  }
  if (in_group != nullptr) kill(program, SIGKILL);
  _exit(0);
}

void Witness::read_reports(const Listener& listener) {
  while (socket_) {
    Signal signal;
    const ssize_t got = recv(socket_.get(), &signal, sizeof signal, MSG_DONTWAIT);
    if (got < 0 && (errno == EAGAIN || errno == EINTR)) return;
    if (got != sizeof signal) {
      socket_ = Descriptor();
    } else if (signal.number == 0) {
      is_answer_due_ = false;
    } else if (signal.sender != getpid()) {
      listener(signal);
    }
  }
}

void Witness::ask(Request request, const Listener& listener) {
  send(socket_.get(), &request, sizeof request, MSG_NOSIGNAL);
  is_answer_due_ = true;
  while (socket_ && is_answer_due_) {
    pollfd answer{socket_.get(), POLLIN, 0};
    // It stops with the group, and `run` may have been continued alone.
    siginfo_t stop{};
    if (waitid(P_PID, pid_, &stop, WSTOPPED | WNOHANG) == 0 && stop.si_pid != 0) kill(pid_, SIGCONT);
    poll(&answer, 1, kLookIntervalMs);
    read_reports(listener);
  }
}

}  // namespace tracelens::launch
