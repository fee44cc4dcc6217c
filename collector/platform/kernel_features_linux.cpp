#include "collector/platform/kernel_features.h"

#include <sys/mman.h>
#include <unistd.h>

#include "collector/platform/probe_linux.h"

namespace tracelens::platform {
namespace {

bool takes_wipe_on_fork() {
  constexpr int kWipeOnFork = 18;
  const size_t bytes = getpagesize();
  void* page = mmap(nullptr, bytes, PROT_READ | PROT_WRITE, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0);
  if (page == MAP_FAILED) return true;
  const bool takes = madvise(page, bytes, kWipeOnFork) == 0;
  munmap(page, bytes);
  return takes;
}

}  // namespace

std::vector<std::string> missing_kernel_features() {
  std::vector<std::string> notices;
  if (!probe_safely(takes_wipe_on_fork)) {
    notices.emplace_back(
        "the kernel lacks MADV_WIPEONFORK, or a sandbox forbids it, so tracing may be slower: it takes a system call "
        "to tell a forked child's events from its parent's");
  }
  if (access("/proc/self/pagemap", F_OK) != 0) {
    notices.emplace_back(
        "the kernel lacks /proc/PID/pagemap, so RSS is not split by its use, and the leak scan reads whole mappings");
  }
  return notices;
}

}  // namespace tracelens::platform
