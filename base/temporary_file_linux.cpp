#include <fcntl.h>

#include "base/temporary_file.h"

namespace tracelens {

Descriptor open_unnamed(const std::filesystem::path& folder) {
  // Without privileges, only /proc can give such a file a name.
  if (access("/proc/self/fd", X_OK) != 0) return Descriptor();
  return Descriptor(open(folder.c_str(), O_TMPFILE | O_RDWR | O_CLOEXEC, 0600));
}

bool link_unnamed(int descriptor, const std::filesystem::path& path) {
  const std::string source = "/proc/self/fd/" + std::to_string(descriptor);
  return linkat(AT_FDCWD, source.c_str(), AT_FDCWD, path.c_str(), AT_SYMLINK_FOLLOW) == 0;
}

}  // namespace tracelens
