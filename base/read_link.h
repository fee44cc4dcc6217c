#pragma once

#include <unistd.h>

#include <algorithm>
#include <array>
#include <climits>
#include <string>

namespace tracelens {

// Where a symbolic link leads. Empty if it is none, or cannot be read.
inline std::string read_link(int folder, const std::string& name) {
  std::array<char, PATH_MAX> target;
  const ssize_t length = readlinkat(folder, name.c_str(), target.data(), target.size());
  return {target.data(), static_cast<size_t>(std::max<ssize_t>(length, 0))};
}

}  // namespace tracelens
