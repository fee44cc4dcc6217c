// The collector keeps the files of modules open until it needs their names, and an open file makes its mount busy.
#include <sys/mount.h>

#include "interpose/hooks/call.h"
#include "interpose/hooks/hooks.h"
#include "interpose/hooks/real.h"
#include "interpose/platform/own_requests.h"

namespace tracelens {
namespace {

bool have_collector_close_files() {
  const platform::ErrnoKeeper keeper;
  return can_record_here() && this_thread().muted == 0 && ensure_joined() &&
         platform::ask_collector(inherited.collector, {.verb = protocol::Verb::close_files}) == 0;
}

template <class Change>
int retry_if_busy(Change change) {
  const int saved_errno = errno;
  const int result = change();
  if (result == 0 || errno != EBUSY || !have_collector_close_files()) return result;
  errno = saved_errno;
  return change();
}

}  // namespace
}  // namespace tracelens

// A deleted file that is open keeps a file system from becoming read-only.
TRACELENS_EXPORT int mount(const char* source, const char* path, const char* type, unsigned long flags,
                           const void* data) {
  return tracelens::retry_if_busy([=] { return TRACELENS_REAL(mount)(source, path, type, flags, data); });
}

TRACELENS_EXPORT int umount(const char* path) {
  return tracelens::retry_if_busy([=] { return TRACELENS_REAL(umount)(path); });
}

TRACELENS_EXPORT int umount2(const char* path, int flags) {
  return tracelens::retry_if_busy([=] { return TRACELENS_REAL(umount2)(path, flags); });
}
