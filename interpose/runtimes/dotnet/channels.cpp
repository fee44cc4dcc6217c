// The descriptors that the .NET runtime has only because it is traced: the perf map, the list of assemblies that .NET 8
// writes beside it, and the socket for its events.
#include <sys/socket.h>
#include <sys/time.h>
#include <sys/un.h>

#include <atomic>
#include <cstring>

#include "interpose/link/state.h"
#include "interpose/protocol/jit_folder.h"
#include "interpose/runtimes/dotnet/managed.h"
#include "interpose/runtimes/dotnet/peer.h"

namespace tracelens::dotnet {
namespace {

constexpr timeval kLongestWait = {5, 0};
constexpr int kDescriptorsToSearch = 256;  // The collector connects while the runtime starts.

constinit std::atomic<int> perf_map = -1;
constinit std::atomic<int> perf_info = -1;
constinit std::atomic<int> event_socket = -1;

bool is_our_event_socket(int descriptor) {
  const platform::ErrnoKeeper keeper;
  const Muted muted;
  if (peer_process(descriptor) != inherited.collector.pid) return false;
  sockaddr_un address{};
  socklen_t size = sizeof address - 1;
  return getsockname(descriptor, reinterpret_cast<sockaddr*>(&address), &size) == 0 &&
         strstr(address.sun_path, "dotnet-diagnostic-") != nullptr;
}

// The runtime sends with no time limit, and waits for that before it exits: a stopped collector would hold it for good.
bool adopt_event_socket(int descriptor) {
  if (!is_our_event_socket(descriptor)) return false;
  const Muted muted;
  setsockopt(descriptor, SOL_SOCKET, SO_SNDTIMEO, &kLongestWait, sizeof kLongestWait);
  event_socket = descriptor;
  return true;
}

// The call's path if that is in the perf map's folder, or else null.
const char* path_in_jit_folder(const protocol::CallRecord& call, const protocol::FunctionInfo& info) {
  const int argument = protocol::find_argument(info.arguments, "s");
  if (info.group != protocol::Group::file || argument < 0 || (call.error != 0 && call.error != ENOENT)) return nullptr;
  const auto* path = reinterpret_cast<const char*>(call.arguments[argument]);
  return path != nullptr && protocol::is_jit_folder(path) ? path : nullptr;
}

}  // namespace

void thread_started() {
  for (int descriptor = 0; hosts_dotnet() && event_socket < 0 && descriptor < kDescriptorsToSearch; ++descriptor) {
    adopt_event_socket(descriptor);
  }
}

bool is_caused_by_tracing(const protocol::CallRecord& call) {
  const auto function = static_cast<protocol::Function>(call.function);
  const protocol::FunctionInfo& info = protocol::info(function);
  if (!hosts_dotnet() || (info.group != protocol::Group::file && info.group != protocol::Group::network)) return false;
  const bool has_opened = info.result == protocol::Result::descriptor && call.error == 0;
  if (const char* path = path_in_jit_folder(call, info)) {
    if (has_opened) (strstr(path, "/perfinfo-") != nullptr ? perf_info : perf_map) = int(call.result);
    return true;
  }
  if (has_opened && info.group == protocol::Group::network)
    return event_socket < 0 && adopt_event_socket(int(call.result));

  using protocol::Function;
  const int descriptor = int(call.arguments[0]);
  if (descriptor < 0 || (function != Function::write && function != Function::send && function != Function::recv &&
                         function != Function::close))
    return false;
  // The session can end early, and its close is not seen unless file calls are recorded.
  if (descriptor == event_socket && function != Function::close && !is_our_event_socket(descriptor)) return false;
  for (std::atomic<int>* own : {&perf_map, &perf_info, &event_socket}) {
    if (*own != descriptor) continue;
    if (function == Function::close) *own = -1;
    return true;
  }
  return false;
}

}  // namespace tracelens::dotnet
