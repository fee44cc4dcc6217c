// The Injector of a system on which no thread can be borrowed. One source file includes this.
#pragma once

#include "base/error.h"
#include "cli/inject/inject.h"

namespace tracelens::inject {

// NOLINTBEGIN(misc-definitions-in-headers)
Injector::~Injector() = default;

void Injector::check(int64_t pid) {
  throw UserError(
      "cannot attach to process " + std::to_string(pid) +
      ": that needs Linux on x86-64. Start the program with `tracelens run --wait`, and attach to it then.");
}

void Injector::begin(int64_t pid, const std::string& /*session*/, int64_t /*collector*/, const std::string& /*dead*/) {
  check(pid);
}

void Injector::end(int64_t /*pid*/, const std::string& /*session_name*/) {}
// NOLINTEND(misc-definitions-in-headers)

}  // namespace tracelens::inject
