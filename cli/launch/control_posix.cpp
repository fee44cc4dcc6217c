// Finds a process's collector on a system that shows no memory maps, by asking each collector whose socket is there.
#include <fmt/format.h>

#include <csignal>
#include <filesystem>

#include "base/error.h"
#include "cli/launch/control.h"
#include "collector/platform/platform.h"
#include "interpose/protocol/socket.h"

namespace tracelens::launch {
namespace {

std::set<std::string> names_of_socket_files() {
  const protocol::SocketAddress unnamed("", protocol::SocketAddress::Place::file);
  const std::string prefix = unnamed.value.sun_path;
  std::set<std::string> names;
  std::error_code ignored;
  for (const auto& entry : std::filesystem::directory_iterator(std::filesystem::path(prefix).parent_path(), ignored)) {
    const std::string path = entry.path();
    if (path.starts_with(prefix) && entry.is_socket(ignored)) names.insert(path.substr(prefix.size()));
  }
  return names;
}

}  // namespace

TracedProcess find_traced_process(int64_t pid) {
  if (kill(static_cast<pid_t>(pid), 0) != 0 && errno == ESRCH) {
    throw UserError(fmt::format("there is no process {}. Find its id with `pgrep NAME`.", pid));
  }
  platform::ProcessView view{.pid = pid};
  view.open_missing();
  const TracedProcess process{.pid = pid, .own_pid = pid, .start_ticks = view.start_ticks()};
  if (const std::optional<TracedProcess> found = ask_each_collector(process, names_of_socket_files())) return *found;
  throw NotTraced(
      fmt::format("process {} is not being traced, or is traced by another user. Start the program with `tracelens "
                  "run`.",
                  pid));
}

}  // namespace tracelens::launch
