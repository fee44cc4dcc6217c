// Reaching a process that is in a container, from outside it.
#pragma once

#include <cstdint>
#include <string>
#include <vector>

#include "base/descriptor.h"

namespace tracelens::platform {

// `kind` is a name in /proc/PID/ns. True where that cannot be told.
bool shares_namespace(int64_t pid, const char* kind);

// The words that `ps` shows for it. Never empty.
std::vector<std::string> command_of(int64_t pid);

// A new local socket in the process's network namespace, to which abstract names belong. Throws UserError.
Descriptor socket_beside(int64_t pid);

// Whether a collector of this name listens in the process's network namespace.
bool is_listening_beside(int64_t pid, const std::string& name);

// Like listen_for_processes(), but in the process's network namespace. None if that is ours. Throws UserError.
Descriptor listen_beside(int64_t pid, const std::string& name);

}  // namespace tracelens::platform
