// The options that `run` and `attach` share. Each reaches the collector through its TRACELENS_ variable.
// run.cpp has their table.
#pragma once

#include <memory>

#include "cli/command.h"

namespace tracelens::cli {

class RecordingOptions {
 public:
  // The object must not move afterwards.
  void declare(Command& command);
  // Throws UserError.
  void put_in_environment() const;
  // The name of an option other than -o that was given, or null.
  const char* first_given() const;

 private:
  std::vector<std::string> values_;
  std::unique_ptr<bool[]> switches_;
};

}  // namespace tracelens::cli
