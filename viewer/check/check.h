#pragma once

#include "viewer/report/report.h"

namespace tracelens::viewer {

struct Limit {
  Measure measure;
  uint64_t most;
};

// Removes the selected processes' leaks whose stacks match a pattern, and returns their sum.
Heap suppress_leaks(Profile& profile, const Narrowing& narrowing, const std::vector<std::string>& patterns);

// Prints the verdict, with the sites of each process that is over a limit, and returns whether none is.
// Throws UserError if the profile lacks a figure.
bool check(const Query& query, const std::vector<Limit>& limits, const Heap& suppressed, const Listing& listing,
           const Sink& sink);

}  // namespace tracelens::viewer
