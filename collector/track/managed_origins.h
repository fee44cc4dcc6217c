// Which stacks allocate the managed objects of each type and size, by the runtime's samples.
#pragma once

#include <bit>
#include <map>

#include "collector/profile/profile.h"

namespace tracelens::track {

class ManagedOrigins {
 public:
  // A type's address in the runtime, and a size that stands for all within an eighth of it.
  using Shape = std::pair<uint64_t, uint64_t>;

  static Shape shape_of(uint64_t type, uint64_t object_bytes) {
    constexpr int kBitsKept = 4;
    const uint64_t words = (object_bytes + 7) / 8;
    const int dropped = std::max(static_cast<int>(std::bit_width(words)), kBitsKept) - kBitsKept;
    return {type, words >> dropped << dropped};
  }

  void add(Shape shape, profile::StackId stack, uint64_t bytes) { bytes_[shape][stack] += bytes; }
  // The estimated bytes by stack. Null if there was no sample.
  const std::map<profile::StackId, uint64_t>* find(Shape shape) const {
    const auto found = bytes_.find(shape);
    return found != bytes_.end() ? &found->second : nullptr;
  }

 private:
  std::map<Shape, std::map<profile::StackId, uint64_t>> bytes_;
};

}  // namespace tracelens::track
