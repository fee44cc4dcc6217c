#include "interpose/runtimes/dotnet/peer.h"

#include <sys/socket.h>

namespace tracelens::dotnet {

int peer_process(int descriptor) {
  ucred peer{};
  socklen_t size = sizeof peer;
  return getsockopt(descriptor, SOL_SOCKET, SO_PEERCRED, &peer, &size) == 0 && peer.pid != 0 ? peer.pid : -1;
}

}  // namespace tracelens::dotnet
