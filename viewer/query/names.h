// Names as a reader wants them. The results are still the traced program's bytes: see printable().
#pragma once

#include <string>
#include <string_view>

#include "collector/profile/profile.h"

namespace tracelens::viewer {

std::string_view base_name(std::string_view path);

// Without parameters and long template arguments: std::vector<…>::push_back.
std::string short_name(std::string_view function);

// Whether a function is "module+0xoffset" or "0xaddress".
bool is_unnamed(std::string_view function);

std::string_view program_name(const profile::Process& process);
// Quoted as for a shell.
std::string command_line(const profile::Process& process);
// "app (pid 4711)"
std::string process_label(const profile::Process& process);

}  // namespace tracelens::viewer
