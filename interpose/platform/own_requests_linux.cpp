#include "interpose/platform/own_requests.h"

#include <sys/socket.h>
#include <sys/stat.h>

#include <algorithm>
#include <climits>
#include <cstdio>
#include <cstring>

#include "interpose/platform/descriptor_linux.h"

namespace tracelens::platform {
namespace {

// Not on the stack, which may be a fiber's.
struct SnapshotBuffers {
  char partial_path[PATH_MAX];
  char data[64 << 10];
};

// A scan stops every thread, which may interrupt these calls.
template <class... Arguments>
long call_until_done(long number, Arguments... arguments) {
  long result = 0;
  do {
    result = system_call(number, arguments...);
  } while (result < 0 && errno == EINTR);
  return result;
}

// The functions below return 0, or an errno value.

int receive_exactly(int socket, const CollectorAddress& collector, void* into, size_t bytes) {
  constexpr long kStepMs = 200;
  for (size_t done = 0; done < bytes;) {
    if (!is_readable_within(socket, kStepMs)) {
      if (collector_is_stopped(collector)) return ETIMEDOUT;
      continue;
    }
    const long got = call_until_done(SYS_read, socket, static_cast<char*>(into) + done, bytes - done);
    // It hangs up on another user.
    if (got <= 0) return got == 0 ? ECONNREFUSED : errno;
    done += got;
  }
  return 0;
}

int write_exactly(int file, const char* data, size_t bytes) {
  for (size_t done = 0; done < bytes;) {
    const long written = call_until_done(SYS_write, file, data + done, bytes - done);
    if (written < 0) return errno;
    done += written;
  }
  return 0;
}

long new_socket() { return system_call(SYS_socket, AF_UNIX, SOCK_STREAM | SOCK_CLOEXEC, 0); }

int ask(int socket, const CollectorAddress& collector, const protocol::ControlRequest& request,
        protocol::ReplyHeader& reply) {
  if (socket < 0) return errno;
  if (const int error = send_control_request(socket, collector, request)) return error;
  if (const int error = receive_exactly(socket, collector, &reply, sizeof reply)) return error;
  return reply.tag != protocol::ReplyHeader::kTag || reply.is_error != 0 || reply.path_bytes != 0 ? ENOTCONN : 0;
}

int copy_snapshot(const CollectorAddress& collector, const protocol::ControlRequest& request, int file,
                  SnapshotBuffers& buffers) {
  const Descriptor socket(new_socket());
  protocol::ReplyHeader reply;
  if (const int error = ask(socket, collector, request, reply)) return error;
  for (uint64_t left = reply.text_bytes; left > 0;) {
    const size_t bytes = std::min<uint64_t>(left, sizeof buffers.data);
    if (const int error = receive_exactly(socket, collector, buffers.data, bytes)) return error;
    if (const int error = write_exactly(file, buffers.data, bytes)) return error;
    left -= bytes;
  }
  return 0;
}

// A file is replaced whole or not at all. A link, a device or a pipe is written to.
int replace_with_snapshot(const CollectorAddress& collector, const protocol::ControlRequest& request, const char* path,
                          SnapshotBuffers& buffers) {
  struct stat existing {};
  const bool exists = system_call(SYS_newfstatat, AT_FDCWD, path, &existing, AT_SYMLINK_NOFOLLOW) == 0;
  if (!exists && (errno != ENOENT || path[0] == '\0')) return errno;
  const bool is_replaced = !exists || S_ISREG(existing.st_mode);
  const char* slash = strrchr(path, '/');
  const int folder_bytes = slash != nullptr ? static_cast<int>(slash + 1 - path) : 0;
  char* partial = buffers.partial_path;
  if (snprintf(partial, PATH_MAX, "%.*s.tracelens.%s.%u.%d", folder_bytes, path, collector.name,
               static_cast<unsigned>(request.entry), thread_id()) >= PATH_MAX) {
    return ENAMETOOLONG;
  }
  const int flags = O_WRONLY | O_CREAT | O_CLOEXEC | O_NOCTTY | (is_replaced ? O_EXCL : O_TRUNC);
  const Descriptor file(call_until_done(SYS_openat, AT_FDCWD, is_replaced ? partial : path, flags, 0600));
  if (file < 0) return errno;
  int error = copy_snapshot(collector, request, file, buffers);
  if (!is_replaced) return error;
  if (error == 0 && system_call(SYS_renameat, AT_FDCWD, partial, AT_FDCWD, path) != 0) error = errno;
  if (error != 0) system_call(SYS_unlinkat, AT_FDCWD, partial, 0);
  return error;
}

}  // namespace

int ask_collector(const CollectorAddress& collector, const protocol::ControlRequest& request) {
  protocol::ReplyHeader reply;
  return ask(Descriptor(new_socket()), collector, request, reply);
}

int write_own_snapshot(const CollectorAddress& collector, const protocol::ControlRequest& request, const char* path) {
  auto* buffers = static_cast<SnapshotBuffers*>(map_private(sizeof(SnapshotBuffers)));
  if (buffers == nullptr) return ENOMEM;
  const int error = replace_with_snapshot(collector, request, path, *buffers);
  unmap(buffers, sizeof *buffers);
  return error == protocol::kRefusedCall ? EPERM : error;
}

}  // namespace tracelens::platform
