// What the commands that read a profile have in common.
#pragma once

#include <string>
#include <vector>

#include "cli/command.h"
#include "viewer/report/report.h"

namespace tracelens::cli {

// Shows progress on a terminal if it takes long.
profile::Profile load_profile(const std::string& path);

// The options that choose and order sites, as typed.
struct ViewOptions {
  viewer::Narrowing narrowing;
  std::string by;
  int64_t top = -1;
  bool full = false;

  // Adds the options of those names to a command.
  void declare(Command& command, std::initializer_list<std::string_view> names);
  viewer::Listing listing() const;
};

}  // namespace tracelens::cli
