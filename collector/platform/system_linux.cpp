#include <unistd.h>

#include <filesystem>
#include <fstream>
#include <vector>

#include "collector/platform/container.h"
#include "collector/platform/platform.h"

namespace tracelens::platform {

std::string own_executable() { return std::filesystem::read_symlink("/proc/self/exe"); }

bool counter_is_reliable() {
  // For programs under an emulator, whose counter is not the collector's.
  if (const char* clock = std::getenv("TRACELENS_CLOCK"); clock != nullptr && std::string_view(clock) == "os")
    return false;
  std::string source;
  std::ifstream("/sys/devices/system/clocksource/clocksource0/current_clocksource") >> source;
  return source == "tsc" || source == "arch_sys_counter";
}

uint64_t memory_limit() {
  const std::optional<Container> container = Container::of_collector();
  return container ? container->limit : machine_memory();
}

timespec modification_time(const struct stat& status) { return status.st_mtim; }

// As closefrom, which glibc has only from 2.34.
void close_from(int first) {
  constexpr long kCloseRange = 436;  // From Linux 5.9.
  if (syscall(kCloseRange, first, ~0U, 0) == 0) return;
  std::vector<int> open;
  std::error_code ignored;
  for (const auto& entry : std::filesystem::directory_iterator("/proc/self/fd", ignored)) {
    open.push_back(std::atoi(entry.path().filename().c_str()));
  }
  for (const int number : open) {
    if (number >= first) close(number);
  }
}

}  // namespace tracelens::platform
