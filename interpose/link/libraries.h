// This library's own file, and its twin for the other libc.
#pragma once

#include <fcntl.h>

#include <string_view>

namespace tracelens {

// As exec was given it.
struct Program {
  const char* path;
  bool is_searched = false;  // On PATH, if it has no slash.
  int folder = AT_FDCWD;
};

void find_libraries();
// After `attach`, which may have made a copy. Empty if new programs are to get none.
void set_own_library(const char* path);
const char* own_library();
// Whether an entry of a preload list names either library.
bool is_our_library(std::string_view entry);
// The path of the library that the program's loader can load. Null if there is none. Safe in a vfork child.
const char* library_for(const Program& program);

inline std::string_view base_name(std::string_view path) {
  path.remove_prefix(path.rfind('/') + 1);
  return path;
}

// With its last slash.
inline std::string_view folder_of(std::string_view path) { return {path.data(), path.size() - base_name(path).size()}; }

}  // namespace tracelens
