#include "collector/inspect/holders/describe.h"

namespace tracelens::inspect {

void describe_holders(const Findings& /*findings*/, profile::Profile& profile) {
  profile.processes.front().holders_unknown = "holders are not determined on macOS";
}

}  // namespace tracelens::inspect
