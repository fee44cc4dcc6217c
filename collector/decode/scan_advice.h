// What a process has told the leak scan about its memory as a whole.
#pragma once

#include <cstdint>
#include <set>
#include <utility>

namespace tracelens::decode {

struct ScanAdvice {
  std::multiset<std::pair<uint64_t, uint64_t>> root_regions;  // Start and length.
  bool slack_is_used = false;
  bool break_is_shared = false;
};

}  // namespace tracelens::decode
