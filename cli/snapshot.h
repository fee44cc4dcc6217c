// Where a snapshot goes.
#pragma once

#include <optional>

#include "collector/profile/output_file.h"

namespace tracelens::cli {

class SnapshotFile {
 public:
  // `path` is as -o takes it, or empty. One that cannot be written fails here, before the process is held up.
  SnapshotFile(const std::string& path, int64_t pid);
  // Also prints the summary, and the path.
  void write(const profile::Profile& snapshot);

 private:
  int64_t pid_;
  bool is_standard_output_;
  std::optional<OutputFile> file_;
};

}  // namespace tracelens::cli
