#pragma once

#include <map>
#include <memory>

#include "base/descriptor.h"
#include "collector/symbols/native/input_file.h"

namespace tracelens::symbols {

// The files as a process in a container, a chroot or a mount namespace of its own sees them.
class ProcessRoot {
 public:
  // `process_folder` is its folder in /proc. Null if it sees what we see, or we may not look.
  static std::shared_ptr<ProcessRoot> of(int process_folder);
  explicit ProcessRoot(Descriptor root) : root_(std::move(root)) {}

  // Without symbolic links, which are followed as the process would follow them.
  std::string real_path(const std::string& path) const;
  std::optional<InputFile> open(const std::string& path) const;
  // The mounts of a namespace go with its last process. A file that is kept can be opened even then.
  void keep(const std::string& path);

 private:
  Descriptor root_;
  std::map<std::string, InputFile> kept_;
};

}  // namespace tracelens::symbols
