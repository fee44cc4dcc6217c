// Where the library has the .NET runtime write its lists of compiled code: PREFIX, the session's name, "-", the
// process's own pid. It makes the first such folder that it can. The collector removes it once the files are open.
#pragma once

namespace tracelens::wire {

// A container with a read-only root still has the second.
inline constexpr const char* kJitFolderPrefixes[] = {"/tmp/tracelens-", "/dev/shm/tracelens-"};

}  // namespace tracelens::wire
