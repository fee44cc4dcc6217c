// Names as a reader wants them. The results are still the traced program's bytes: see printable().
#pragma once

#include <string>
#include <string_view>

#include "collector/profile/function_names.h"
#include "collector/profile/profile.h"

namespace tracelens::viewer {

using profile::is_unnamed;
using profile::short_name;

std::string_view base_name(std::string_view path);

std::string_view program_name(const profile::Process& process);
// Quoted as for a shell.
std::string command_line(const profile::Process& process);
// "app (pid 4711)"
std::string process_label(const profile::Process& process);

// For a .NET type or field. A profile does not say which assembly that is from.
bool is_frameworks(std::string_view name);

}  // namespace tracelens::viewer
