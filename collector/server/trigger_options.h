// --snapshot-every, --snapshot-at and --snapshot-keep, from their variables.
#pragma once

#include <cstddef>
#include <cstdint>

namespace tracelens::server {

struct TriggerOptions {
  uint64_t every_ns = 0;  // 0 for never.
  uint64_t at_bytes = 0;  // 0 unless a size was given.
  double at_share = 0;    // Of the container's limit. 0 without --snapshot-at.
  size_t most_kept = 20;
  bool has_own_budget = false;  // The user gave --max-memory, which then binds however much the container has free.

  static TriggerOptions from_environment();  // Throws UserError.
};

}  // namespace tracelens::server
