#pragma once

#include "collector/profile/profile.h"

namespace tracelens::inspect {

// What a scan has found, in the rows of a profile::Process.
struct Leaks {
  std::vector<profile::Leak> by_site;
  std::vector<profile::HeldLeak> held;
  std::vector<profile::HeldLeak> cycles;
  bool tells_direct = true;  // False if there was no room to work out the two above.
  uint64_t maybe_bytes = 0;  // As Process::maybe_leaked_bytes.
  uint64_t vector_end_bytes = 0;
  uint64_t doubtful_gap_bytes = 0;  // In .NET: held only from what may be dead objects or new ones.
};

}  // namespace tracelens::inspect
