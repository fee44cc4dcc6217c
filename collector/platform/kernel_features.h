#pragma once

#include <string>
#include <vector>

namespace tracelens::platform {

// A notice for each feature that the kernel lacks, which says what follows from that.
std::vector<std::string> missing_kernel_features();

}  // namespace tracelens::platform
