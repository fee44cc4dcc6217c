// Starts a program under a collector, and stands in for it towards our own parent.
#pragma once

#include "collector/server/collect.h"

namespace tracelens::launch {

using server::Summarize;

struct Outcome {
  int exit_status = 0;  // As a shell would report it.
  std::string path;     // Of the profile.
  std::string summary;
  std::string failure;   // Why there is no profile, or why the program did not start.
  int fatal_signal = 0;  // Set where run's parent must see a death by the program's signal.
  int late_signal = 0;   // A request to end that came after the program's end. It may have killed descendants.
};

// Runs a program traced, with options from the environment, and returns once its profile is written.
// `on_wait` is called if that takes long after the program's end. Throws UserError.
// `on_start` gets the program's pid and the value of TRACELENS_SESSION.
// Inherited descriptors are closed, but for standard error and those that the paths in `later_outputs` lead to.
Outcome run(const std::vector<std::string>& command, const Summarize& summarize, const std::function<void()>& on_wait,
            const std::vector<std::string>& later_outputs,
            const std::function<void(int64_t pid, const std::string& session)>& on_start = {});

// A status from `wait`, as a shell reports it.
int shell_status(int wait_status);

// For the very end of `run`. Returns its exit status, or dies by the program's signal.
int end_like_program(const Outcome& outcome);

}  // namespace tracelens::launch
