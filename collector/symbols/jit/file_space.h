#pragma once

#include <cstdint>

namespace tracelens::jit {

// Gives back the storage of a file's first bytes, which then read as zeros, if its file system can.
void release_start_of_file(int descriptor, uint64_t bytes);

}  // namespace tracelens::jit
