// A block that lies right behind a vector's elements, and that is lost or, given an argument, kept.
#include <vector>

#include "support.h"

namespace {

constexpr size_t kBytes = 1024;
std::vector<char>* volatile vector;
char* volatile kept;

// Allocators hand out neighbours in either order, so this takes blocks until two touch.
APART void place_block_behind_vector(size_t used_bytes, bool is_kept) {
  std::vector<std::vector<char>> vectors(64);
  std::vector<char*> blocks;
  for (std::vector<char>& each : vectors) {
    each.reserve(kBytes);
    each.resize(used_bytes);
    blocks.push_back(new char[kBytes]());
  }
  for (char* block : blocks) {
    for (std::vector<char>& each : vectors) {
      if (vector != nullptr || each.data() + kBytes != block) continue;
      vector = new std::vector<char>(std::move(each));
      if (is_kept) kept = block;
      block = nullptr;
    }
    delete[] block;
  }
  CHECK(vector != nullptr);
}

APART void wipe_stack() {
  char space[16384] = {};
  USE(space);
}

}  // namespace

int main(int argc, char** argv) {
  place_block_behind_vector(atoi(argv[1]), argc > 2);
  wipe_stack();
}
