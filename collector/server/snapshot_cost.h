// The memory that a snapshot takes in the collector, which may share a container's limit with the program.
// The figures lie above those of scripts/bench/holders.py.
#pragma once

#include "collector/server/recording.h"

namespace tracelens::server {

struct SnapshotCost {
  // Of a snapshot that scans this many blocks.
  static SnapshotCost of(Recording& recording, uint64_t blocks) {
    constexpr uint64_t kFixedBytes = 1 << 20;
    constexpr uint64_t kTypeBytes = 12 << 20;  // For reading the types of variables.
    constexpr uint64_t kLeastBytesPerBlock = 48;
    constexpr uint64_t kAmpleBytesPerBlock = 88;  // Enough for four pointers in each.
    // The copy of a node or a site, with its text where the file is in memory, is no larger than the original.
    uint64_t figures =
        kFixedBytes + recording.shared().tree.memory() + recording.tree().memory() + recording.tree().site_memory();
    for (const auto& process : recording.live()) figures += process->state().heap.site_memory();
    return {figures, figures + kTypeBytes, blocks * kLeastBytesPerBlock, blocks * kAmpleBytesPerBlock};
  }

  uint64_t figures;      // A snapshot with no scan.
  uint64_t beside_scan;  // One with holders takes this, and its scan:
  uint64_t least_scan;   // at least this,
  uint64_t ample_scan;   // and seldom more than this.
};

}  // namespace tracelens::server
