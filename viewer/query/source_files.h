// Lines of the source files that a profile names, read from this machine.
#pragma once

#include <map>
#include <string>
#include <vector>

#include "collector/profile/profile.h"

namespace tracelens::viewer {

struct SourceExcerpt {
  uint32_t first_line = 0;
  std::vector<std::string> lines;  // As in the file, without their ends. Empty if they could not be read.
  // Why there are no lines, or why they may not be the ones that ran. A clause, or empty.
  std::string remark;
};

// A profile can name any file, so only regular files of text are read, up to a limit.
class SourceFiles {
 public:
  // A file that is not where the profile says is looked for under each of `folders`, by the longest end of its path.
  explicit SourceFiles(const profile::Profile& profile, std::vector<std::string> folders = {})
      : profile_(profile), folders_(std::move(folders)) {}

  // The frame's line, and up to `context` on each side.
  SourceExcerpt around(const profile::Frame& frame, uint32_t context);

 private:
  struct File {
    std::vector<std::string> lines;
    std::string remark;
  };

  File read(const std::string& path) const;

  const profile::Profile& profile_;
  std::vector<std::string> folders_;
  std::map<profile::StringId, File> files_;
};

}  // namespace tracelens::viewer
