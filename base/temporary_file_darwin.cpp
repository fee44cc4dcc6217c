#include "base/temporary_file.h"

namespace tracelens {

Descriptor open_unnamed(const std::filesystem::path& /*folder*/) { return Descriptor(); }

bool link_unnamed(int /*descriptor*/, const std::filesystem::path& /*path*/) {
  errno = ENOTSUP;
  return false;
}

}  // namespace tracelens
