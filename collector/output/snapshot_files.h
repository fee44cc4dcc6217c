// NAME.snapshot.N.json, beside the profile NAME.json. Only the thread that writes profiles uses it, once it is made.
#pragma once

#include <deque>
#include <map>
#include <string>

#include "collector/profile/profile.h"

namespace tracelens::output {

class SnapshotFiles {
 public:
  // Each kind is counted by itself, so that no number of periodic snapshots displaces the one from before an OOM kill.
  enum class Kind : uint8_t { periodic, threshold };

  // Numbers go on from the highest that exists: a service that is restarted must not overwrite why it died.
  // Throws UserError if no file can be made there.
  SnapshotFiles(const std::string& profile_path, size_t most_kept);

  // Returns the new file's path. Of those that it has written of this kind, it keeps the first, to compare with, and
  // the newest. Throws UserError.
  std::string write(const profile::Profile& snapshot, Kind kind);

 private:
  std::string prefix_;
  std::string_view extension_;
  size_t most_kept_;
  uint64_t next_number_ = 1;
  std::map<Kind, std::deque<std::string>> written_;
};

}  // namespace tracelens::output
