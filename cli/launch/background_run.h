// `run` in a child process, for a command that needs the terminal for itself.
#pragma once

#include "base/descriptor.h"
#include "cli/launch/control.h"
#include "cli/launch/run.h"

namespace tracelens::launch {

class BackgroundRun {
 public:
  // With `keeps_terminal`, the program reads nothing from a terminal, and what it writes to one waits for finish().
  // `report` runs in the child once the profile is written. Throws UserError.
  BackgroundRun(const std::vector<std::string>& command, const Summarize& summarize,
                const std::function<void(const Outcome&)>& report, bool keeps_terminal);
  BackgroundRun(const BackgroundRun&) = delete;
  ~BackgroundRun();

  // It may not have joined its collector yet.
  const TracedProcess& program() const { return program_; }

  // The program has begun to exit. That takes as long as its leak scan, and finish() is not to cut it short.
  void note_exit() { is_exiting_ = true; }

  // Sends the program SIGTERM if it still runs, waits for the profile, and passes on the output that has waited.
  // Returns the status as `run` would, but 0 for a program that this call ended.
  // If that takes long, it ends the program's input and calls `on_wait`.
  int finish(const std::function<void()>& on_wait);

 private:
  void pass_on_output();

  pid_t pid_ = 0;  // Of the child, until it has been waited for.
  TracedProcess program_;
  Descriptor spool_;
  Descriptor silent_input_;
  off_t passed_on_ = 0;
  bool is_exiting_ = false;
};

}  // namespace tracelens::launch
