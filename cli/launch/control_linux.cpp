#include <fcntl.h>
#include <fmt/format.h>

#include <fstream>
#include <set>

#include "base/error.h"
#include "cli/launch/control.h"
#include "cli/launch/run_program.h"
#include "collector/inspect/proc_files.h"
#include "collector/platform/platform.h"
#include "interpose/protocol/socket.h"

namespace tracelens::launch {
namespace {

// A server that has dropped root hides its memory map even from root, unless that has CAP_SYS_PTRACE. So this asks each
// collector that runs as our user or as root.
std::optional<TracedProcess> ask_collectors(TracedProcess process, const platform::ProcessView& view) {
  const std::string label = std::string(" @") + protocol::kSocketPrefix;
  std::ifstream sockets("/proc/net/unix");
  std::set<std::string> names;
  for (std::string line; std::getline(sockets, line);) {
    if (const size_t at = line.find(label); at != std::string::npos) names.insert(line.substr(at + label.size()));
  }
  process.start_ticks = view.start_ticks();
  return ask_each_collector(process, names);
}

}  // namespace

TracedProcess find_traced_process(int64_t pid) {
  constexpr std::string_view kLabel = "/memfd:tracelens-rings:";
  const platform::ProcessView view{
      Descriptor(open(fmt::format("/proc/{}", pid).c_str(), O_RDONLY | O_DIRECTORY | O_CLOEXEC))};
  const std::vector<int64_t> pids = inspect::ids_of(view.read("status"), "NStgid", "Tgid");
  if (pids.empty()) throw UserError(fmt::format("there is no process {}. Find its id with `pgrep NAME`.", pid));
  if (const std::optional<int64_t> program = program_of_run(pid)) return find_traced_process(*program);
  if (!Descriptor(openat(view.folder.get(), "maps", O_RDONLY | O_CLOEXEC))) {
    const std::string reason = describe_error(errno);
    if (const std::optional<TracedProcess> found = ask_collectors({pid, pids.back()}, view)) return *found;
    throw NotTraced(fmt::format("cannot look at process {}: {}. Run this as the user who started it.", pid, reason));
  }
  // Only a thread that has not ended shows the map.
  std::string maps;
  for (const std::string& tid : inspect::list_folder(view.folder, "task")) {
    if (maps = view.read("task/" + tid + "/maps"); !maps.empty()) break;
  }
  for (std::string_view rest = maps; !rest.empty();) {
    std::string_view line = inspect::take_until(rest, '\n');
    const size_t label = line.find(kLabel);
    if (label == std::string_view::npos) continue;
    const std::string name(line.substr(label + kLabel.size(), protocol::kNameLength));
    for (int skipped = 0; skipped < 4; ++skipped) inspect::take_until(line, ' ');
    return {pid, pids.back(), inspect::take_number(line), name};
  }
  throw NotTraced(fmt::format(
      "process {0} is not being traced. Use `tracelens attach {0}`, or start the program with `tracelens run`.", pid));
}

}  // namespace tracelens::launch
