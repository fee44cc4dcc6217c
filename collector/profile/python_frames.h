// How Python's frames are told from others in a profile.
#pragma once

#include <string_view>

namespace tracelens::profile {

// The module of every Python frame.
inline constexpr const char* kPythonModule = "[python]";
// The function of the frame that stands for the interpreter's native ones, where no Python code is running.
inline constexpr const char* kInterpreterFrame = "[python interpreter]";

inline bool is_python_importer(std::string_view file) {
  return file.starts_with("<frozen importlib._bootstrap") || file.find("/importlib/_bootstrap") != file.npos;
}

}  // namespace tracelens::profile
