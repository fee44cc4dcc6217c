#include <unistd.h>

#include <filesystem>
#include <fstream>
#include <vector>

#include "collector/platform/platform.h"

namespace tracelens::platform {
namespace {

// A limit binds a group's descendants too.
uint64_t lowest_limit(const std::string& root, std::filesystem::path group, const char* file) {
  uint64_t lowest = UINT64_MAX;
  for (;; group = group.parent_path()) {
    if (uint64_t limit = 0; std::ifstream(root + group.string() + file) >> limit) lowest = std::min(lowest, limit);
    if (!group.has_relative_path()) return lowest;
  }
}

}  // namespace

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
  uint64_t limit = static_cast<uint64_t>(sysconf(_SC_PHYS_PAGES)) * sysconf(_SC_PAGESIZE);
  std::ifstream groups("/proc/self/cgroup");
  for (std::string line; std::getline(groups, line);) {
    const std::string group = line.substr(line.find(':', line.find(':') + 1) + 1);
    if (line.starts_with("0::")) limit = std::min(limit, lowest_limit("/sys/fs/cgroup", group, "/memory.max"));
    if (line.find(":memory:") != std::string::npos) {
      limit = std::min(limit, lowest_limit("/sys/fs/cgroup/memory", group, "/memory.limit_in_bytes"));
    }
  }
  return limit;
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
