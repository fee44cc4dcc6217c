// The collector, as the command sees it.
#pragma once

#include <functional>
#include <string>
#include <vector>

#include "collector/profile/profile.h"

namespace tracelens::collector {

// Makes the text that `run` prints.
using Summarize = std::function<std::string(const profile::Profile&)>;

// Becomes the collector of the process `pid`, and talks to its starter over descriptor 0. Options come from the
// environment.
[[noreturn]] void collect(int64_t pid, const std::vector<std::string>& command, Summarize summarize);

struct Outcome {
  int exit_status = 0;  // As a shell would report it.
  std::string path;     // Of the profile.
  std::string summary;
  std::string failure;  // Why there is no profile, or why the program did not start.
};

// Runs a program traced, with options from the environment, and returns once its profile is written.
// `on_wait` is called if that takes long after the program's end. Throws UserError.
Outcome run(const std::vector<std::string>& command, const Summarize& summarize, const std::function<void()>& on_wait);

}  // namespace tracelens::collector
