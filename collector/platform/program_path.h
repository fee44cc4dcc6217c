#pragma once

#include <optional>
#include <string>

namespace tracelens::platform {

// The file that execvp would run for this name: the first executable one on PATH, or else the first one at all.
std::optional<std::string> find_program(const std::string& name);

// The link to an executable through which it was started, if that has another name than the file. Otherwise empty.
// `first_argument` is only a hint, since a program can be given any.
std::string find_link_to_program(const std::string& executable, const std::string& first_argument,
                                 const std::string& working_folder);

}  // namespace tracelens::platform
