// A shell's $! and a service's main pid name `run`, where the user means the program.
#pragma once

#include <cstdint>
#include <optional>

namespace tracelens::launch {

// The program that this process stands in for, if it is a `tracelens run`.
std::optional<int64_t> program_of_run(int64_t pid);

}  // namespace tracelens::launch
