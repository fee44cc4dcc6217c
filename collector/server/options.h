// What the user asked for, from the TRACELENS_* variables.
#pragma once

#include <optional>
#include <string>

#include "collector/server/trigger_options.h"
#include "interpose/protocol/handshake.h"

namespace tracelens::server {

struct Options {
  std::string output;  // Empty for the default name.
  std::string events;
  uint64_t delay_ns = 0;
  uint64_t max_memory = 0;
  TriggerOptions triggers;
  bool patches_code = true;
  protocol::Settings settings{};

  static Options from_environment();  // Throws UserError.
};

}  // namespace tracelens::server
