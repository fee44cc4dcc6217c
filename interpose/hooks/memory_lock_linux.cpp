// mlockall counts all of a process's address space against its limit, and makes all of it resident. The tracer's is
// large and sparse, so the program's mappings are locked one by one instead.
#include <sys/mman.h>
#include <sys/resource.h>

#include <algorithm>
#include <cstdlib>

#include "interpose/hooks/raw_calls_linux.h"
#include "interpose/hooks/real.h"
#include "interpose/link/own_memory.h"
#include "interpose/link/state.h"
#include "interpose/platform/descriptor_linux.h"
#include "interpose/platform/seccomp_linux.h"

namespace tracelens {
namespace {

using protocol::system_call;

// The process's own is empty once its first thread has ended.
constexpr char kMapsPath[] = "/proc/thread-self/maps";
constexpr int kAllOnFault = 4;    // MCL_ONFAULT
constexpr int kRangeOnFault = 1;  // MLOCK_ONFAULT

// Calls `visit(start, bytes, is_ours)` for all that is mapped. False if the map cannot be read.
template <class Visit>
bool for_each_range(Visit visit) {
  const platform::Descriptor maps(platform::open_for_reading(kMapsPath));
  const uintptr_t page = platform::page_size();
  const AddressRange module{inherited.tracer.start & -page, (inherited.tracer.end + page - 1) & -page};
  platform::for_each_line(maps, [&](std::string_view line) {
    char* rest = nullptr;
    uintptr_t start = strtoul(line.data(), &rest, 16);
    const uintptr_t end = strtoul(rest + 1, nullptr, 16);
    if (line.find("/memfd:tracelens-") != std::string_view::npos) return visit(start, end - start, true);
    // The kernel shows neighbours with the same protection as one.
    while (start < end) {
      AddressRange ours = next_own_memory(start);
      if (module.end > start && module.start < ours.start) ours = module;
      const bool is_ours = ours.start <= start;
      const uintptr_t until = std::min(end, is_ours ? ours.end : ours.start);
      visit(start, until - start, is_ours);
      start = until;
    }
  });
  return maps >= 0;
}

bool fits_limit_without_tracer() {
  uint64_t total = 0;
  for_each_range([&](uintptr_t /*start*/, size_t bytes, bool is_ours) { total += is_ours ? 0 : bytes; });
  rlimit limit{};
  return system_call(SYS_prlimit64, 0, RLIMIT_MEMLOCK, nullptr, &limit) == 0 && total <= limit.rlim_cur;
}

}  // namespace

int lock_all_memory(int flags) {
  auto* lock_all = TRACELENS_REAL(mlockall);
  if ((flags & MCL_FUTURE) != 0) platform::keep_new_mappings_unlocked();
  const int saved_errno = errno;
  const bool can_choose = (flags & MCL_CURRENT) != 0 && platform::may_call(SYS_mlock) &&
                          platform::may_call(SYS_munlock) && platform::may_call(SYS_mlockall, flags | kAllOnFault) &&
                          platform::Descriptor(platform::open_for_reading(kMapsPath)) >= 0;
  errno = saved_errno;
  if (!can_choose) return lock_all(flags);
  // This has the kernel check the flags and the rights, and makes nothing resident.
  if (lock_all(flags | kAllOnFault) != 0) {
    if (errno != ENOMEM) return lock_all(flags);
    const bool fits = fits_limit_without_tracer();
    errno = ENOMEM;
    if (!fits) return -1;
  }
  // Like mlockall, it passes over what cannot be made resident.
  for_each_range([&](uintptr_t start, size_t bytes, bool is_ours) {
    if (is_ours) {
      system_call(SYS_munlock, start, bytes);
    } else if ((flags & kAllOnFault) != 0) {
      system_call(SYS_mlock2, start, bytes, kRangeOnFault);
    } else {
      system_call(SYS_mlock, start, bytes);
    }
  });
  errno = saved_errno;
  return (flags & MCL_FUTURE) != 0 ? lock_all(flags & ~MCL_CURRENT) : 0;
}

}  // namespace tracelens

TRACELENS_EXPORT int mlockall(int flags) { return tracelens::lock_all_memory(flags); }
