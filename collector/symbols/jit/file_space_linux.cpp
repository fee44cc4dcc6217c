#include "collector/symbols/jit/file_space.h"

#include <fcntl.h>

namespace tracelens::jit {

void release_start_of_file(int descriptor, uint64_t bytes) {
  fallocate(descriptor, FALLOC_FL_PUNCH_HOLE | FALLOC_FL_KEEP_SIZE, 0, static_cast<off_t>(bytes));
}

}  // namespace tracelens::jit
