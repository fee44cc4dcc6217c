#include <fcntl.h>
#include <sys/stat.h>
#include <sys/sysmacros.h>

#include "collector/track/descriptor_tracker.h"

namespace tracelens::track {

std::vector<std::optional<protocol::FileId>> look_at_descriptors(const Descriptor& process_folder,
                                                                 const std::vector<int>& descriptors) {
  struct statx status {};
  // From the cache: a network file system, or one that the process itself serves, might never answer.
  const auto look = [&](const std::string& name) {
    return statx(process_folder.get(), name.c_str(), AT_STATX_DONT_SYNC, STATX_INO, &status) == 0;
  };
  std::vector<std::optional<protocol::FileId>> files;
  for (const int descriptor : descriptors) {
    if (look("fd/" + std::to_string(descriptor))) {
      files.emplace_back(protocol::FileId{makedev(status.stx_dev_major, status.stx_dev_minor), status.stx_ino});
    } else if (errno == ENOENT) {
      files.emplace_back();
    } else {
      return {};
    }
  }
  // A process that ends loses this link before it loses its descriptors.
  if (!look("exe")) files.clear();
  return files;
}

}  // namespace tracelens::track
