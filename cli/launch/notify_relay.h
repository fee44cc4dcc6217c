// systemd believes a service's messages (READY=1 and the like) only from its main process, and under `run` that is
// `run`. So the program is given a socket of ours, and `run` repeats what it says.
//
// Naming the program in MAINPID= instead would be wrong: systemd does not wait for a main process that is not its own
// child, so with KillMode=mixed it would kill the program in the middle of its shutdown.
#pragma once

#include <string>

#include "base/descriptor.h"

namespace tracelens::launch {

class NotifyRelay {
 public:
  // Replaces NOTIFY_SOCKET in the environment, if it is meant for this process. Throws UserError.
  NotifyRelay();
  NotifyRelay(const NotifyRelay&) = delete;
  ~NotifyRelay();

  int descriptor() const { return socket_.get(); }  // -1 if there is nothing to relay.
  // Repeats the messages that are waiting. Returns the service's main process, which one of them may have changed.
  pid_t relay(pid_t main);

 private:
  void start_deputy();

  std::string manager_;  // The name of its socket.
  Descriptor socket_;
  // A child that repeats the messages of the service's other processes, so that NotifyAccess= decides on them as ever.
  pid_t deputy_ = 0;
  Descriptor to_deputy_;
};

}  // namespace tracelens::launch
