// A connection between `run` and a process that it forks.
#pragma once

#include <string>

#include "base/descriptor.h"

namespace tracelens::launch {

struct Channel {
  Channel();  // Throws UserError.
  Descriptor near;
  Descriptor far;
};

// Like fork, but the child keeps no descriptor other than `kept`.
pid_t fork_helper(Descriptor& kept);

// Reads until the other end closes, or with `one_line` until a newline, which is left out.
std::string receive(const Descriptor& socket, bool one_line = false);
void transmit(const Descriptor& socket, const std::string& text);

}  // namespace tracelens::launch
