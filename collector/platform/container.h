// The limit on memory that a process shares with others: on Linux, that of its control group, v1 or v2.
#pragma once

#include <cstdint>
#include <optional>
#include <string>

#include "collector/platform/platform.h"

namespace tracelens::platform {

struct Container {
  // The group with the lowest limit, of the process's own and those above it. None if no limit is below the machine's.
  static std::optional<Container> of(const ProcessView& process);
  static std::optional<Container> of_collector();

  // What can still be taken before the OOM killer acts. Cached files do not count as used: the kernel drops them first.
  uint64_t room() const;
  // Never more than room(), and much cheaper to read.
  uint64_t least_room() const;

  std::string folder;
  uint64_t limit = 0;
  bool is_version_2 = false;
};

uint64_t machine_memory();
// Gives what the collector has freed back to the system.
void release_freed_memory();

}  // namespace tracelens::platform
