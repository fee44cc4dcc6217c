#include "cli/launch/collector_link.h"

#include <fmt/format.h>
#include <poll.h>
#include <sys/wait.h>

#include "base/error.h"
#include "cli/launch/channel.h"
#include "collector/platform/platform.h"

namespace tracelens::launch {

CollectorLink::CollectorLink(pid_t program, const std::vector<std::string>& command, const Summarize& summarize) {
  Channel channel;
  // With no exec, which would take a quarter of the time that a short run costs.
  pid_ = fork();
  if (pid_ < 0) platform::fail("start the collector");
  if (pid_ == 0) {
    setsid();
    dup2(channel.far.get(), STDIN_FILENO);
    server::collect(program, command, summarize);
  }
  channel.far = Descriptor();
  socket_ = std::move(channel.near);

  const std::string greeting = receive(socket_, true);
  if (greeting.starts_with("error ")) throw UserError(greeting.substr(6));
  if (!greeting.starts_with("ok ")) throw UserError("cannot start the collector: it ended at once.");
  session_ = greeting.substr(3);
}

void CollectorLink::cancel() const {
  transmit(socket_, "cancel\n");
  waitpid(pid_, nullptr, 0);
}

Outcome CollectorLink::finish(int wait_status, const std::function<void()>& on_wait) const {
  transmit(socket_, fmt::format("ended {}\n", wait_status));
  const std::string reply = await_reply(on_wait);
  Outcome outcome{WIFSIGNALED(wait_status) ? 128 + WTERMSIG(wait_status) : WEXITSTATUS(wait_status)};
  if (reply.starts_with("ok ")) {
    outcome.path = reply.c_str() + 3;
    outcome.summary = reply.substr(std::min(reply.size(), outcome.path.size() + 4));
  } else if (reply.starts_with("error ")) {
    outcome = {.exit_status = 125, .failure = reply.substr(6)};
  } else {
    outcome.failure = "the collector was killed or stopped, so the profile is its last checkpoint, and incomplete.";
  }
  return outcome;
}

// Waits for as long as the collector works, but not for one that is stopped.
std::string CollectorLink::await_reply(const std::function<void()>& on_wait) const {
  pollfd reply{socket_.get(), POLLIN, 0};
  for (int waits = 0; poll(&reply, 1, 500) <= 0; ++waits) {
    siginfo_t stopped{};
    if (waitid(P_PID, pid_, &stopped, WSTOPPED | WNOHANG) == 0 && stopped.si_pid != 0) return "";
    if (waits == 2) on_wait();
  }
  return receive(socket_);
}

}  // namespace tracelens::launch
