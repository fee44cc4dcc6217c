// Keeps the terminal with a program that makes a process group of its own, as `timeout` and shells do. Untraced, the
// first command of a job leads the foreground group already, so such a program need not ask for the terminal.
#pragma once

#include "base/descriptor.h"

namespace tracelens::launch {

class JobTerminal {
 public:
  JobTerminal();  // Looks at standard output, so it must come before that is closed.
  JobTerminal(const JobTerminal&) = delete;
  ~JobTerminal();  // Takes the terminal back.

  bool is_open() const { return static_cast<bool>(terminal_); }
  // Nothing tells a parent that its child has changed groups, so call this now and then.
  void follow(pid_t program);

 private:
  void give_to(pid_t group) const;

  Descriptor terminal_;
  pid_t program_group_ = 0;
};

}  // namespace tracelens::launch
