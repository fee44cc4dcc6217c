#include <fcntl.h>
#include <sys/mman.h>
#include <sys/prctl.h>
#include <sys/socket.h>
#include <sys/syscall.h>
#include <sys/time.h>
#include <sys/un.h>
#include <unistd.h>

#include <cstdio>
#include <cstring>

#include "interpose/platform/descriptor_linux.h"
#include "interpose/platform/platform.h"
#include "interpose/platform/seccomp_linux.h"
#include "interpose/platform/transport.h"
#include "interpose/protocol/socket.h"

namespace tracelens::platform {
namespace {

// The collector's state as one letter, or '?' if it cannot be seen from here.
char state_of(const CollectorAddress& collector) {
  char text[64] = {};
  snprintf(text, sizeof text, "/proc/%d/stat", collector.pid);
  const Descriptor file(open_for_reading(text));
  constexpr char kName[] = "(tracelens) ";
  const char* name = system_call(SYS_read, int{file}, text, sizeof text - 1) > 0 ? strstr(text, kName) : nullptr;
  return name != nullptr ? name[sizeof kName - 1] : '?';
}

bool connect_to(int socket, const CollectorAddress& collector, ucred& peer) {
  const timeval patience{2, 500'000};
  system_call(SYS_setsockopt, socket, SOL_SOCKET, SO_SNDTIMEO, &patience, sizeof patience);
  const protocol::SocketAddress address(collector.name);
  if (system_call(SYS_connect, socket, &address.value, address.length) != 0) return false;
  // Anyone may take the name once the collector has gone. In a user namespace its user has another number.
  socklen_t length = sizeof peer;
  system_call(SYS_getsockopt, socket, SOL_SOCKET, SO_PEERCRED, &peer, &length);
  return peer.uid == collector.uid || peer.uid == system_call(SYS_geteuid) || peer.pid == collector.pid;
}

bool await_welcome(int socket, const CollectorAddress& collector) {
  constexpr long kStepMs = 50;
  for (long waited = 0; !is_readable_within(socket, kStepMs); waited += kStepMs) {
    const char state = state_of(collector);
    if (state == 'T' || state == 't' || waited > (state == '?' ? 2500 : 20000)) return false;
  }
  return true;
}

int send_hello(int socket, const protocol::Hello& hello, std::string_view command) {
  // With these the collector can look at the process's memory, though it has no right to trace it, or loses that right.
  const Descriptor files[] = {
      Descriptor(open_for_reading("/proc/self")), Descriptor(open_for_reading("/proc/self/mem")),
      Descriptor(open_for_reading("/proc/self/maps")), Descriptor(open_for_reading("/proc/self/pagemap"))};
  int descriptors[std::size(files)];
  size_t count = 0;
  for (; count < std::size(files) && files[count] >= 0; ++count) descriptors[count] = files[count];
  iovec parts[] = {{const_cast<protocol::Hello*>(&hello), sizeof hello},
                   {const_cast<char*>(command.data()), command.size()}};
  protocol::DescriptorMessage message(parts, 2);
  message.attach(descriptors, count);
  return system_call(SYS_sendmsg, socket, &message.header, MSG_NOSIGNAL) < 0 ? errno : 0;
}

void pass_credentials(int socket, int is_on) {
  system_call(SYS_setsockopt, socket, SOL_SOCKET, SO_PASSCRED, &is_on, sizeof is_on);
}

void* map_shared(int descriptor, size_t bytes, size_t offset = 0, void* in_place_of = nullptr) {
  const int flags = MAP_SHARED | (in_place_of != nullptr ? MAP_FIXED : 0);
  const long start = system_call(SYS_mmap, in_place_of, bytes, PROT_READ | PROT_WRITE, flags, descriptor, offset);
  return start == -1 ? nullptr : reinterpret_cast<void*>(start);
}

}  // namespace

bool collector_is_running(const CollectorAddress& collector) { return strchr("RSD", state_of(collector)) != nullptr; }

bool collector_is_stopped(const CollectorAddress& collector) { return strchr("Tt", state_of(collector)) != nullptr; }

int send_control_request(int socket, const CollectorAddress& collector, const protocol::ControlRequest& request) {
  const SignalsBlocked blocked;
  ucred peer{};
  if (!may_call(SYS_ppoll) || !connect_to(socket, collector, peer)) return ECONNREFUSED;
  protocol::Hello hello{.purpose = protocol::Purpose::control, .text_bytes = sizeof request};
  memcpy(hello.version, protocol::kVersion, sizeof protocol::kVersion);
  iovec parts[] = {{&hello, sizeof hello}, {const_cast<protocol::ControlRequest*>(&request), sizeof request}};
  msghdr message{};
  message.msg_iov = parts;
  message.msg_iovlen = std::size(parts);
  return system_call(SYS_sendmsg, socket, &message, MSG_NOSIGNAL) < 0 ? errno : 0;
}

int SharedMemory::join(const CollectorAddress& collector, const protocol::Hello& hello, std::string_view command,
                       protocol::Welcome& welcome) {
  const Descriptor socket(system_call(SYS_socket, AF_UNIX, SOCK_STREAM | SOCK_CLOEXEC, 0));
  if (socket < 0) return errno;
  const SignalsBlocked blocked;
  // The collector must not be left with a process that cannot take its answer.
  if (!may_call(SYS_recvmsg, int{socket}) || !may_call(SYS_ppoll) || !may_call(SYS_mremap, 0, 0, 0, MREMAP_MAYMOVE)) {
    return protocol::kRefusedCall;
  }
  ucred peer{};
  if (!connect_to(socket, collector, peer)) return ECONNREFUSED;
  // gVisor may give each side its own credentials as the peer's. The collector then needs ours with the message.
  const bool is_misnamed = peer.pid == hello.pid;
  if (is_misnamed) pass_credentials(socket, 1);
  if (send_hello(socket, hello, command) != 0) return ECONNREFUSED;
  if (is_misnamed) pass_credentials(socket, 0);
  // Yama would otherwise keep it from stopping the process's threads.
  // `attach` has that right already, and the program may have named a tracer of its own.
  const bool is_attaching = hello.has_older_blocks && hello.purpose == protocol::Purpose::started;
  if (peer.pid > 0 && !is_attaching) system_call(SYS_prctl, PR_SET_PTRACER, long{peer.pid}, 0L, 0L, 0L);
  if (!await_welcome(socket, collector)) return ETIMEDOUT;

  iovec part{&welcome, sizeof welcome};
  protocol::DescriptorMessage message(&part, 1);
  const long got = system_call(SYS_recvmsg, int{socket}, &message.header, MSG_CMSG_CLOEXEC | MSG_WAITALL);
  const Descriptor session(got > 0 ? message.received(0) : -1);
  const Descriptor rings(got > 0 ? message.received(1) : -1);
  if (got > 0 && welcome.refusal[0] != '\0') return EPROTO;
  if (got != sizeof welcome) return ECONNREFUSED;
  if (rings < 0) return EMFILE;

  if (has_left_) {
    // After a `detach`, other threads may still be about to read these two, so they keep their addresses.
    next_ = static_cast<char*>(map_shared(rings, page_size(), page_size()));
    has_left_ = next_ == nullptr || map_shared(session, page_size(), 0, session_) == nullptr ||
                map_shared(rings, page_size(), 0, header_) == nullptr;
    return has_left_ ? ENOMEM : 0;
  }
  session_ = static_cast<protocol::SessionPage*>(map_shared(session, page_size()));
  header_ = static_cast<protocol::ProcessHeader*>(map_shared(rings, 2 * page_size()));
  if (session_ == nullptr || header_ == nullptr) return ENOMEM;
  next_ = reinterpret_cast<char*>(header_) + page_size();
  return 0;
}

void SharedMemory::leave() {
  // A signal handler may have forked in the middle of a hook that goes on to read these two.
  replace_with_zeros(session_, page_size());
  replace_with_zeros(header_, page_size());
  unmap(next_, page_size());
  has_left_ = true;
}

// The first page of the next ring is always mapped, and growing that mapping needs no descriptor.
void* SharedMemory::map_next_rings(size_t bytes) {
  const long start = system_call(SYS_mremap, next_, page_size(), bytes + page_size(), MREMAP_MAYMOVE);
  if (start == -1) return nullptr;
  next_ = reinterpret_cast<char*>(start) + bytes;
  return reinterpret_cast<void*>(start);
}

}  // namespace tracelens::platform
