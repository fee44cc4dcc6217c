// The collector, as the command sees it.
#pragma once

#include <functional>
#include <string>
#include <vector>

#include "collector/profile/profile.h"

namespace tracelens::server {

// Makes the text that `run` prints.
using Summarize = std::function<std::string(const profile::Profile&)>;

enum class Starter : uint8_t { library, run, attach };

// Becomes the collector of the process `pid`, and talks to its starter over descriptor 0. Options come from the
// environment. Only `run` has a use for `summarize`.
[[noreturn]] void collect(int64_t pid, const std::vector<std::string>& command, Starter starter,
                          Summarize summarize = {});

}  // namespace tracelens::server
