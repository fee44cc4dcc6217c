// Allocator wrappers, known by their names: functions such as xmalloc, through which all of a program allocates.
#pragma once

#include <cstdint>
#include <string_view>

namespace tracelens::profile {

enum class Wrapping : uint8_t {
  no,
  likely,  // Its name ends like an allocator's: my_malloc, Pool::safeRealloc.
  certain  // A well-known one. Whatever it calls is part of the allocator too.
};

Wrapping wrapping_of(std::string_view function);

}  // namespace tracelens::profile
