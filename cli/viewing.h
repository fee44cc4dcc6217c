// What the commands that read a profile have in common.
#pragma once

#include <unistd.h>

#include <chrono>
#include <string>
#include <vector>

#include "cli/command.h"
#include "viewer/report/report.h"

namespace tracelens::cli {

// Whether it is a terminal that can move its cursor.
bool is_capable_terminal(int descriptor);

// A line on stderr that appears only on a terminal, once the work has taken a while, and is gone at its end.
class ProgressLine {
 public:
  ProgressLine();
  ProgressLine(const ProgressLine&) = delete;
  ProgressLine& operator=(const ProgressLine&) = delete;
  ~ProgressLine();

  void show(const std::function<std::string()>& describe);

 private:
  using Clock = std::chrono::steady_clock;

  Clock::time_point next_;
  bool is_drawn_ = false;
};

profile::Profile load_profile(const std::string& path);

// The options that choose and order sites, as typed.
struct ViewOptions {
  viewer::Narrowing narrowing;
  std::string by;
  std::string group;
  int64_t top = -1;
  bool full = false;
  bool source = false;
  std::vector<std::string> source_folders;

  // Adds the options of those names to a command.
  void declare(Command& command, std::initializer_list<std::string_view> names);
  // With the grouping. Throws UserError for a bad one, or a bad pattern of a wrapper.
  viewer::Narrowing grouped_narrowing() const;
  // For text that goes to that descriptor.
  viewer::Listing listing(int descriptor = STDOUT_FILENO) const;
};

}  // namespace tracelens::cli
