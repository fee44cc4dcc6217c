#include "collector/inspect/inspect.h"

#include "collector/inspect/hidden_heaps.h"

namespace tracelens::inspect {

Findings inspect(const Subject& /*subject*/, bool /*with_leaks*/, const std::vector<Thread>* /*threads*/) {
  return {.leaks_unknown = "leaks are not determined on macOS"};
}

// The search reads ELF files.
std::vector<profile::Notice> find_hidden_heaps(const platform::ProcessView& /*view*/,
                                               const decode::ProcessState& /*state*/) {
  return {};
}

}  // namespace tracelens::inspect
