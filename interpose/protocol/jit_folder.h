// Where the library has the .NET runtime write its perf map: a prefix, the session's name, "-", the process's own pid.
// It makes the first such folder that it can. The collector removes it once the file is open.
#pragma once

#include <string_view>

namespace tracelens::protocol {

// A container with a read-only root still has the second.
inline constexpr const char* kJitFolderPrefixes[] = {"/tmp/tracelens-jit-", "/dev/shm/tracelens-jit-"};

// Where a runtime writes when nobody says otherwise.
inline constexpr char kDefaultJitFolder[] = "/tmp";

constexpr bool is_jit_folder(std::string_view path) {
  return path.starts_with(kJitFolderPrefixes[0]) || path.starts_with(kJitFolderPrefixes[1]);
}

}  // namespace tracelens::protocol
