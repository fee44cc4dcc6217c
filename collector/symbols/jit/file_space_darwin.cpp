#include "collector/symbols/jit/file_space.h"

namespace tracelens::jit {

void release_start_of_file(int /*descriptor*/, uint64_t /*bytes*/) {}

}  // namespace tracelens::jit
