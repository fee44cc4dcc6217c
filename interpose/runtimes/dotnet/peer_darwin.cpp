#include "interpose/runtimes/dotnet/peer.h"

#include <sys/socket.h>
#include <sys/un.h>

namespace tracelens::dotnet {

int peer_process(int descriptor) {
  pid_t peer = -1;
  socklen_t size = sizeof peer;
  return getsockopt(descriptor, SOL_LOCAL, LOCAL_PEERPID, &peer, &size) == 0 ? peer : -1;
}

}  // namespace tracelens::dotnet
