#include "collector/platform/container.h"

#include <malloc.h>

#include <filesystem>
#include <fstream>
#include <set>
#include <sstream>

namespace tracelens::platform {
namespace {

// None where the file is missing, or says "max".
std::optional<uint64_t> number_in_file(const std::string& path) {
  uint64_t number = 0;
  return std::ifstream(path) >> number ? std::optional(number) : std::nullopt;
}

// `groups` has lines such as "0::/path" and "4:memory:/path". Inside a container the path may be the host's, and
// then only its root exists, which is the container's group.
std::optional<Container> lowest_limit_among(std::istream&& groups) {
  std::optional<Container> lowest;
  uint64_t lowest_limit = machine_memory();
  for (std::string line; std::getline(groups, line);) {
    const bool is_version_2 = line.starts_with("0::");
    if (!is_version_2 && line.find(":memory:") == std::string::npos) continue;
    const std::string root = is_version_2 ? "/sys/fs/cgroup" : "/sys/fs/cgroup/memory";
    std::filesystem::path group = line.substr(line.find(':', line.find(':') + 1) + 1);
    for (;; group = group.parent_path()) {
      const std::string folder = root + group.string();
      const auto limit = number_in_file(folder + (is_version_2 ? "/memory.max" : "/memory.limit_in_bytes"));
      // Of two equal limits, the outer is reached first.
      if (limit && *limit <= lowest_limit) {
        lowest = Container{folder, *limit, is_version_2};
        lowest_limit = *limit;
      }
      if (!group.has_relative_path()) break;
    }
  }
  return lowest;
}

}  // namespace

std::optional<Container> Container::of(const ProcessView& process) {
  return lowest_limit_among(std::istringstream(process.read("cgroup")));
}

std::optional<Container> Container::of_collector() { return lowest_limit_among(std::ifstream("/proc/self/cgroup")); }

uint64_t Container::least_room() const {
  const auto charged = number_in_file(folder + (is_version_2 ? "/memory.current" : "/memory.usage_in_bytes"));
  return limit - std::min(limit, charged.value_or(0));
}

uint64_t Container::room() const {
  using Names = std::set<std::string>;
  const Names reclaimable = is_version_2 ? Names{"active_file", "inactive_file", "slab_reclaimable"}
                                         : Names{"total_active_file", "total_inactive_file"};
  uint64_t room = least_room();
  std::ifstream statistics(folder + "/memory.stat");
  std::string name;
  for (uint64_t bytes = 0; statistics >> name >> bytes;) {
    if (reclaimable.contains(name)) room += bytes;
  }
  return std::min(room, limit);
}

uint64_t machine_memory() { return static_cast<uint64_t>(sysconf(_SC_PHYS_PAGES)) * sysconf(_SC_PAGESIZE); }

void release_freed_memory() {
#ifdef __GLIBC__
  malloc_trim(0);
#endif
}

}  // namespace tracelens::platform
