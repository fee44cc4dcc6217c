#pragma once

#include <cstdlib>
#include <string>

namespace tracelens {

// One that is empty counts as not set.
inline std::string variable(const char* name, const std::string& otherwise = "") {
  const char* value = std::getenv(name);
  return value != nullptr && *value != '\0' ? value : otherwise;
}

// Where the user's programs keep what they can make again.
inline std::string user_cache_folder() { return variable("XDG_CACHE_HOME", variable("HOME") + "/.cache"); }

}  // namespace tracelens
