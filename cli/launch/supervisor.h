// Stands in for the program towards run's own parent, until the program ends.
#pragma once

#include "cli/launch/notify_relay.h"
#include "cli/launch/signal_relay.h"
#include "cli/launch/terminal.h"

namespace tracelens::launch {

class Supervisor {
 public:
  // From here on no signal but SIGKILL ends `run`. Throws UserError.
  Supervisor(pid_t program, const std::vector<std::string>& command, NotifyRelay& notifications,
             const std::vector<std::string>& later_outputs);

  struct Ending {
    int program_status = 0;  // As from wait.
    int main_status = 0;     // The same, unless a service has named another process as its main one.
    bool is_by_terminal_interrupt = false;
  };
  Ending wait();

 private:
  pid_t main() const { return signals_.program(); }
  void await_event() const;
  void reap();
  void mirror_stop();
  void follow_main_process();
  bool has_main_ended() const;

  const pid_t program_;
  NotifyRelay& notifications_;
  JobTerminal terminal_;
  SignalRelay signals_;
  std::optional<int> program_status_;
  std::optional<int> main_status_;
};

}  // namespace tracelens::launch
