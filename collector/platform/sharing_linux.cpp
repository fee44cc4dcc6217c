#include <fcntl.h>
#include <sys/mman.h>
#include <sys/resource.h>
#include <sys/stat.h>

#include "collector/platform/platform.h"
#include "interpose/protocol/socket.h"

namespace tracelens::platform {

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
  const bool connected =
      connect(connection.get(), reinterpret_cast<const sockaddr*>(&address.value), address.length) == 0;
  return connected ? std::move(connection) : Descriptor();
}

std::optional<Peer> accept_peer(const Descriptor& listener) {
  Descriptor connection(accept4(listener.get(), nullptr, nullptr, SOCK_CLOEXEC));
  ucred peer{};
  socklen_t length = sizeof peer;
  if (!connection || getsockopt(connection.get(), SOL_SOCKET, SO_PEERCRED, &peer, &length) != 0) return std::nullopt;
  return Peer{std::move(connection), peer.pid, peer.uid};
}

}  // namespace tracelens::platform
