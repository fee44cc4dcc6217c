#pragma once

#include <string>

namespace tracelens::platform {

// The field of /proc/PID/stat with this number in proc(5), from the third on, or "". The second is a name that may hold
// anything.
inline std::string stat_field(const std::string& stat, int number) {
  size_t start = stat.rfind(')');
  for (int at = 3; at <= number && start != std::string::npos; ++at) start = stat.find(' ', start + 1);
  return start == std::string::npos ? "" : stat.substr(start + 1, stat.find_first_of(" \n", start + 1) - start - 1);
}

}  // namespace tracelens::platform
