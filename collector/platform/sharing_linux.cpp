#include <fcntl.h>
#include <poll.h>
#include <sys/mman.h>
#include <sys/resource.h>
#include <sys/stat.h>

#include "collector/platform/platform.h"
#include "interpose/protocol/socket.h"

namespace tracelens::platform {
namespace {

// gVisor may answer SO_PEERCRED with the asker's own credentials, even for a socket that has no peer.
bool kernel_misnames_peers() {
  static const bool misnames =
      protocol::peer_of(Descriptor(socket(AF_UNIX, SOCK_STREAM | SOCK_CLOEXEC, 0)).get()).pid == getpid();
  return misnames;
}

void pass_credentials(const Descriptor& socket, int is_on) {
  setsockopt(socket.get(), SOL_SOCKET, SO_PASSCRED, &is_on, sizeof is_on);
}

// Those that the sender has had the kernel attach to its first message, which stays unread.
bool peek_at_credentials(const Descriptor& connection, ucred& peer) {
  constexpr int kPatienceMs = 1000;
  pollfd first_message{connection.get(), POLLIN, 0};
  poll(&first_message, 1, kPatienceMs);
  char byte = 0;
  iovec part{&byte, 1};
  protocol::DescriptorMessage message(&part, 1);
  // With no room for the descriptors that follow.
  message.header.msg_controllen = CMSG_SPACE(sizeof peer);
  pass_credentials(connection, 1);
  const ssize_t got = recvmsg(connection.get(), &message.header, MSG_PEEK | MSG_DONTWAIT);
  pass_credentials(connection, 0);
  const cmsghdr* credentials = CMSG_FIRSTHDR(&message.header);
  if (got <= 0 || credentials == nullptr || credentials->cmsg_type != SCM_CREDENTIALS) return false;
  std::memcpy(&peer, CMSG_DATA(credentials), sizeof peer);
  return peer.pid > 0;
}

}  // namespace

SharedFile::SharedFile(const std::string& label, size_t bytes)
    : descriptor(memfd_create(label.c_str(), MFD_CLOEXEC | MFD_ALLOW_SEALING)), size(bytes) {
  rlimit limit{};
  getrlimit(RLIMIT_FSIZE, &limit);
  size = std::min<size_t>(size, limit.rlim_cur);
  if (!descriptor || fchmod(descriptor.get(), 0600) != 0 ||
      ftruncate(descriptor.get(), static_cast<off_t>(size)) != 0) {
    fail("create shared memory");
  }
  fcntl(descriptor.get(), F_ADD_SEALS, F_SEAL_SHRINK | F_SEAL_GROW | F_SEAL_SEAL);
}

Descriptor listen_for_processes(const std::string& name) {
  Descriptor listener(socket(AF_UNIX, SOCK_STREAM | SOCK_CLOEXEC | SOCK_NONBLOCK, 0));
  const protocol::SocketAddress address(name.c_str());
  if (!listener || bind(listener.get(), reinterpret_cast<const sockaddr*>(&address.value), address.length) != 0 ||
      listen(listener.get(), SOMAXCONN) != 0) {
    fail("create the collector's socket");
  }
  return listener;
}

void stop_listening() {}

Descriptor connect_to_collector(const std::string& name) {
  Descriptor connection(socket(AF_UNIX, SOCK_STREAM | SOCK_CLOEXEC, 0));
  const protocol::SocketAddress address(name.c_str());
  if (kernel_misnames_peers()) pass_credentials(connection, 1);
  const bool connected =
      connect(connection.get(), reinterpret_cast<const sockaddr*>(&address.value), address.length) == 0;
  return connected ? std::move(connection) : Descriptor();
}

std::optional<Peer> accept_peer(const Descriptor& listener) {
  Descriptor connection(accept4(listener.get(), nullptr, nullptr, SOCK_CLOEXEC));
  ucred peer{};
  socklen_t length = sizeof peer;
  if (!connection || getsockopt(connection.get(), SOL_SOCKET, SO_PEERCRED, &peer, &length) != 0) return std::nullopt;
  if (kernel_misnames_peers() && !peek_at_credentials(connection, peer)) return std::nullopt;
  return Peer{std::move(connection), peer.pid, peer.uid};
}

}  // namespace tracelens::platform
