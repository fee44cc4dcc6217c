// Shared memory and sockets for a system without memfd or abstract names.
#include <fcntl.h>
#include <fmt/format.h>
#include <sys/mman.h>
#include <sys/stat.h>

#include "collector/platform/platform.h"
#include "interpose/protocol/socket.h"

namespace tracelens::platform {
namespace {

// A process maps all of it at once.
constexpr size_t kLargestFile = size_t{1} << 30;

std::string socket_path;

protocol::SocketAddress address_of(const std::string& name) {
  return protocol::SocketAddress(name.c_str(), protocol::SocketAddress::Place::file);
}

Descriptor closed_on_exec(int descriptor) {
  if (descriptor >= 0) fcntl(descriptor, F_SETFD, FD_CLOEXEC);
  return Descriptor(descriptor);
}

}  // namespace

SharedFile::SharedFile(const std::string& /*label*/, size_t bytes) : size(std::min(bytes, kLargestFile)) {
  uint64_t random = 0;
  fill_randomly(&random, sizeof random);
  // macOS allows 31 characters, and lets the size be set only once.
  const std::string name = fmt::format("/tracelens-{:016x}", random);
  descriptor = Descriptor(shm_open(name.c_str(), O_RDWR | O_CREAT | O_EXCL, 0600));
  if (!descriptor || shm_unlink(name.c_str()) != 0 || ftruncate(descriptor.get(), static_cast<off_t>(size)) != 0) {
    fail("create shared memory");
  }
}

Descriptor listen_for_processes(const std::string& name) {
  Descriptor listener = closed_on_exec(socket(AF_UNIX, SOCK_STREAM, 0));
  const protocol::SocketAddress address = address_of(name);
  if (!listener || bind(listener.get(), reinterpret_cast<const sockaddr*>(&address.value), address.length) != 0) {
    fail("create the collector's socket in /tmp");
  }
  socket_path = address.value.sun_path;
  // A descendant may have changed its user. It is the token that admits it.
  chmod(socket_path.c_str(), 0666);
  fcntl(listener.get(), F_SETFL, O_NONBLOCK);
  if (listen(listener.get(), SOMAXCONN) != 0) fail("create the collector's socket");
  return listener;
}

void stop_listening() {
  if (!socket_path.empty()) unlink(socket_path.c_str());
}

Descriptor connect_to_collector(const std::string& name) {
  Descriptor connection = closed_on_exec(socket(AF_UNIX, SOCK_STREAM, 0));
  const protocol::SocketAddress address = address_of(name);
  const bool connected =
      connect(connection.get(), reinterpret_cast<const sockaddr*>(&address.value), address.length) == 0;
  return connected ? std::move(connection) : Descriptor();
}

std::optional<Peer> accept_peer(const Descriptor& listener) {
  Descriptor connection = closed_on_exec(accept(listener.get(), nullptr, nullptr));
  if (!connection) return std::nullopt;
  // On BSD it has inherited O_NONBLOCK.
  fcntl(connection.get(), F_SETFL, 0);
  const protocol::SocketPeer peer = protocol::peer_of(connection.get());
  if (peer.pid == 0) return std::nullopt;
  return Peer{std::move(connection), peer.pid, peer.uid};
}

}  // namespace tracelens::platform
