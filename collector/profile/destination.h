// What the name of an output leads to.
#pragma once

#include <filesystem>

#include "base/descriptor.h"

namespace tracelens {

struct Destination {
  std::filesystem::path path;  // Absolute, and for a file past all links.
  // A pipe, a device, or a file that somebody has open for us. It is only ever added to.
  bool is_stream = false;
  // Set if the stream came from whoever started us, as standard output does. Any other is opened by its path.
  Descriptor inherited;
  // The traced program may be writing to it as well.
  bool is_shared = false;
};

Destination locate_output(const std::string& name);  // Throws std::system_error.

// Turns /dev/fd/N into a name for that descriptor of another process. Returns any other name as it is.
std::string as_named_by(int64_t pid, const std::string& name);

}  // namespace tracelens
