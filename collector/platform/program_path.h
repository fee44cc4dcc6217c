#pragma once

#include <optional>
#include <string>

namespace tracelens::platform {

// The file that execvp would run for this name: the first executable one on PATH, or else the first one at all.
std::optional<std::string> find_program(const std::string& name);

}  // namespace tracelens::platform
