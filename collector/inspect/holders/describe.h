#pragma once

#include "collector/inspect/inspect.h"

namespace tracelens::inspect {

// Fills in the holders of the one process of `profile`, or says why they are unknown. It needs nothing of the process.
void describe_holders(const Findings& findings, profile::Profile& profile);

}  // namespace tracelens::inspect
