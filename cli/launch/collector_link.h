// The collector that `run` starts, and all that the two say to each other.
#pragma once

#include "base/descriptor.h"
#include "cli/launch/run.h"
#include "interpose/protocol/control.h"

namespace tracelens::launch {

class CollectorLink {
 public:
  // Forks the collector of the process `program`, and waits until it listens. Throws UserError.
  CollectorLink(pid_t program, const std::vector<std::string>& command, const Summarize& summarize,
                server::Starter starter = server::Starter::run);

  // The value of TRACELENS_SESSION.
  const std::string& session() const { return session_; }

  // The program could not be started, so the collector ends without a profile.
  void cancel() const;

  // Reports how the program ended, and waits for the profile. `on_wait` is called if that takes long.
  Outcome finish(int wait_status, const std::function<void()>& on_wait) const;

  // For `attach`, whose collector ends the recording when the socket closes.
  pid_t pid() const { return pid_; }
  int descriptor() const { return socket_.get(); }
  void tell(const protocol::ControlRequest& request) const;
  Outcome hang_up(const std::function<void()>& on_wait) const;

 private:
  Outcome await_outcome(int exit_status, const std::function<void()>& on_wait) const;
  std::string describe_loss() const;
  std::string await_reply(const std::function<void()>& on_wait) const;

  Descriptor socket_;
  pid_t pid_ = 0;
  std::string session_;
};

}  // namespace tracelens::launch
