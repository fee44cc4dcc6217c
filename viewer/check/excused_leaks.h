// Takes out of a profile the leaks that `check` does not count: the suppressed ones, and those of other owners.
#pragma once

#include <bitset>

#include "viewer/check/suppressions.h"
#include "viewer/query/figures.h"
#include "viewer/query/owners.h"

namespace tracelens::viewer {

// By Owner.
using OwnerSet = std::bitset<kOwnerKeys.size()>;
// From a list such as "application,runtime". An empty one is all but the runtime. Throws UserError.
OwnerSet parse_owners(std::string_view list);

struct LeakAmount {
  uint64_t blocks = 0;
  uint64_t bytes = 0;

  LeakAmount& operator+=(const LeakAmount& other);
};

struct SuppressionUse {
  std::string name;
  std::string place;
  LeakAmount leaks;  // With what only those blocks hold.
};

struct ExcusedLeaks {
  std::vector<SuppressionUse> suppressions;  // Every rule, whether it matched or not.
  std::array<LeakAmount, kOwnerKeys.size()> by_owner;
};

// Each process's own default suppressions apply too. Throws UserError if those are malformed.
ExcusedLeaks excuse_leaks(Profile& profile, std::span<const uint32_t> processes, const std::vector<Suppression>& rules,
                          OwnerSet counted);

}  // namespace tracelens::viewer
