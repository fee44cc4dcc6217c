// Writes the machine code of a plan.
#pragma once

#include "collector/patch/plan.h"

namespace tracelens::patch {

size_t area_bytes(const Plan& plan);

// The content of a PatchArea at `area`, for the module loaded with `bias`. Empty if a jump would not reach.
std::vector<uint64_t> assemble(const Plan& plan, uint64_t bias, uint64_t area);
// Likewise for a ReuseArea.
std::vector<uint64_t> assemble(const ReusePlan& plan, uint64_t bias, uint64_t area);

}  // namespace tracelens::patch
