#include "cli/launch/collector_link.h"

#include <fmt/format.h>
#include <poll.h>
#include <sys/socket.h>
#include <sys/wait.h>

#include <cstring>

#include "base/error.h"
#include "cli/launch/channel.h"
#include "collector/platform/platform.h"
#include "collector/server/reply.h"
#include "interpose/protocol/control.h"
#include "interpose/protocol/pid_namespace.h"

namespace tracelens::launch {

CollectorLink::CollectorLink(pid_t program, const std::vector<std::string>& command, const Summarize& summarize,
                             server::Starter starter) {
  if (protocol::forks_into_other_pid_namespace()) throw UserError(protocol::kOtherPidNamespaceCause);
  Channel channel;
  // With no exec, which would take a quarter of the time that a short run costs.
  pid_ = fork();
  if (pid_ < 0) platform::fail("start the collector");
  if (pid_ == 0) {
    setsid();
    dup2(channel.far.get(), STDIN_FILENO);
    server::collect(program, command, starter, summarize);
  }
  channel.far = Descriptor();
  socket_ = std::move(channel.near);

  protocol::Greeting greeting{};
  if (retry([&] { return recv(socket_.get(), &greeting, sizeof greeting, MSG_WAITALL); }) != sizeof greeting) {
    throw UserError("cannot start the collector: it ended at once.");
  }
  if (greeting.kind != protocol::Greeting::Kind::ready) throw UserError(greeting.text);
  session_ = greeting.text;
}

void CollectorLink::tell(const protocol::ControlRequest& request) const {
  transmit(socket_, {reinterpret_cast<const char*>(&request), sizeof request});
}

void CollectorLink::cancel() const {
  tell({protocol::Verb::cancel});
  waitpid(pid_, nullptr, 0);
}

Outcome CollectorLink::finish(int wait_status, const std::function<void()>& on_wait) const {
  tell({protocol::Verb::program_ended, wait_status});
  return await_outcome(shell_status(wait_status), on_wait);
}

Outcome CollectorLink::hang_up(const std::function<void()>& on_wait) const {
  shutdown(socket_.get(), SHUT_WR);
  return await_outcome(0, on_wait);
}

Outcome CollectorLink::await_outcome(int exit_status, const std::function<void()>& on_wait) const {
  const std::optional<server::Reply> reply = server::parse_reply(await_reply(on_wait));
  Outcome outcome{exit_status};
  if (!reply) {
    outcome.failure = describe_loss();
  } else if (reply->is_error) {
    outcome = {.exit_status = 125, .failure = reply->text};
  } else {
    outcome.path = reply->path;
    outcome.summary = reply->text;
  }
  return outcome;
}

std::string CollectorLink::describe_loss() const {
  siginfo_t ended{};
  waitid(P_PID, pid_, &ended, WEXITED | WNOHANG);
  const bool was_killed = ended.si_pid != 0 && ended.si_code != CLD_EXITED;
  return fmt::format("the collector was {}, so the profile is its last checkpoint, and incomplete.",
                     was_killed ? fmt::format("killed by signal {} ({})", ended.si_status, strsignal(ended.si_status))
                                : "killed or stopped");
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
