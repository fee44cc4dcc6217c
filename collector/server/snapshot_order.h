// A snapshot of one process, as a command, a trigger or the program itself may want it.
#pragma once

#include "collector/server/live_process.h"

namespace tracelens::server {

struct ScanAllowance {
  std::string refusal;  // Why there must be no scan, as a clause. Empty if there may be one.
  uint64_t budget = 0;  // In place of --max-memory, unless it is 0.
};

// Exactly one of `deliver` and `refuse` is called.
struct SnapshotOrder {
  inspect::Depth depth = inspect::Depth::resident_memory;
  std::function<void(profile::Profile& snapshot)> deliver;  // On the thread that writes.
  std::function<void(const std::string& why)> refuse;       // On the main thread.
  // If set, it is asked once the process stands still.
  std::function<ScanAllowance(LiveProcess& process)> allow_scan;
  // Keeps a process that was stopped for the scan standing still until `deliver` has returned.
  bool holds_process = false;
  // The process may be running out of memory, so nothing waits for its garbage collector.
  bool is_urgent = false;
};

}  // namespace tracelens::server
