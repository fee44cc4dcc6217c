// The process that becomes the traced program. It exists before the collector, which names the profile after its pid.
#pragma once

#include <string>
#include <vector>

#include "base/descriptor.h"

namespace tracelens::launch {

class ProgramProcess {
 public:
  // Forks a child, which waits for `start`, and ends if that never comes. Throws UserError.
  explicit ProgramProcess(const std::vector<std::string>& command);

  pid_t pid() const { return pid_; }
  void start(const std::string& session) const;
  // Once the child has ended: the errno of its exec, or 0.
  int start_error() const;

 private:
  Descriptor socket_;
  pid_t pid_ = 0;
};

// The pid of the process that systemd started.
inline constexpr char kServicePidVariable[] = "SYSTEMD_EXEC_PID";

// Whether this environment variable holds this pid.
bool names_process(const char* variable, pid_t pid);

// A fork whose child has the signals that we were started with. Throws UserError.
pid_t fork_for_program();

}  // namespace tracelens::launch
