#include "interpose/protocol/system_call_linux.h"
#include "interpose/runtimes/dotnet/peer.h"

#include <sys/socket.h>

namespace tracelens::dotnet {

int peer_process(int descriptor) {
  ucred peer{};
  socklen_t size = sizeof peer;
  return protocol::system_call(SYS_getsockopt, descriptor, SOL_SOCKET, SO_PEERCRED, &peer, &size) == 0 && peer.pid != 0
             ? peer.pid
             : -1;
}

}  // namespace tracelens::dotnet
