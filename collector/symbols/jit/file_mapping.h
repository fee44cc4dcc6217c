#pragma once

#include <cstdint>
#include <optional>
#include <string>

namespace tracelens::jit {

struct FileMapping {
  uint64_t start = 0;
  uint64_t end = 0;
  uint64_t offset = 0;
  uint64_t inode = 0;
  bool executable = false;
  std::string path;
  // For a file in a single-file application: its number in the bundle. `path` is where it would be if unpacked.
  std::optional<size_t> bundled;
};

}  // namespace tracelens::jit
