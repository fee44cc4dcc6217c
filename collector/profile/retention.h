// Whether a process's resident memory is explained by what its allocator keeps after the program has freed it.
#pragma once

#include <string>

#include "collector/profile/profile.h"

namespace tracelens::profile {

struct Diagnosis {
  bool is_retention = false;
  std::string text;  // For the user. Empty if the allocator keeps too little to speak of.
};

Diagnosis diagnose_resident_memory(const Process& process);

}  // namespace tracelens::profile
