#pragma once

#include <cstdint>
#include <string>

namespace tracelens::jit {

struct FileMapping {
  uint64_t start = 0;
  uint64_t end = 0;
  uint64_t offset = 0;
  uint64_t inode = 0;
  bool executable = false;
  std::string path;
};

}  // namespace tracelens::jit
