// The .NET runtime sends its events to the collector with no time limit, and waits for them to be sent before it exits.
// A collector that is stopped would hold the program for good, so the runtime's end of that socket is given a limit.
#include <sys/socket.h>
#include <sys/time.h>
#include <sys/un.h>

#include <atomic>
#include <cstring>

#include "interpose/runtime/managed.h"
#include "interpose/runtime/peer.h"
#include "interpose/session/state.h"

namespace tracelens::runtime {
namespace {

constexpr timeval kLongestWait = {5, 0};
constexpr int kDescriptorsToSearch = 256;  // The collector connects while the runtime starts.

constinit std::atomic<bool> is_limited = false;

bool is_our_event_socket(int descriptor) {
  if (peer_process(descriptor) != session.collector.pid) return false;
  sockaddr_un address{};
  socklen_t size = sizeof address - 1;
  return getsockname(descriptor, reinterpret_cast<sockaddr*>(&address), &size) == 0 &&
         strstr(address.sun_path, "dotnet-diagnostic-") != nullptr;
}

}  // namespace

void thread_started() {
  if (!hosts_dotnet() || is_limited) return;
  const Muted muted;
  for (int descriptor = 0; descriptor < kDescriptorsToSearch && !is_limited; ++descriptor) {
    if (!is_our_event_socket(descriptor)) continue;
    setsockopt(descriptor, SOL_SOCKET, SO_SNDTIMEO, &kLongestWait, sizeof kLongestWait);
    is_limited = true;
  }
}

}  // namespace tracelens::runtime
