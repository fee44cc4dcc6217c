// The text of --help. The man page and the completions are made from it, so it cannot be left to CLI11, whose layout
// changes between versions.
#pragma once

#include "cli/command.h"

namespace tracelens::cli {

std::string help_for(const Command& command);
std::string help_for_all(const std::vector<Command>& commands);

}  // namespace tracelens::cli
