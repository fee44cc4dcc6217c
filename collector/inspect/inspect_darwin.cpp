#include "collector/inspect/inspect.h"

#include "collector/inspect/hidden_heaps.h"

namespace tracelens::inspect {

Findings inspect(const Subject& /*subject*/, Depth /*depth*/, const std::vector<Thread>* /*threads*/) {
  return {.leaks_unknown = "leaks are not determined on macOS"};
}

void complete_graph(const Subject& /*subject*/, HeapGraph& /*graph*/) {}

// The search reads ELF files.
std::vector<profile::Notice> find_hidden_heaps(const platform::ProcessView& /*view*/,
                                               const decode::ProcessState& /*state*/) {
  return {};
}

void explain_untraced_allocator(const decode::ProcessState& /*state*/, std::string& /*untraced*/) {}

}  // namespace tracelens::inspect
