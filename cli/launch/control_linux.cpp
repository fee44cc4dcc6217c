#include <fcntl.h>
#include <fmt/format.h>

#include "base/error.h"
#include "cli/launch/control.h"
#include "collector/inspect/proc_files.h"
#include "collector/platform/platform.h"
#include "interpose/protocol/handshake.h"

namespace tracelens::launch {

TracedProcess find_traced_process(int64_t pid) {
  constexpr std::string_view kLabel = "/memfd:tracelens-rings:";
  const platform::ProcessView view{
      Descriptor(open(fmt::format("/proc/{}", pid).c_str(), O_RDONLY | O_DIRECTORY | O_CLOEXEC))};
  const std::vector<int64_t> pids = inspect::ids_of(view.read("status"), "NStgid", "Tgid");
  if (pids.empty()) throw UserError(fmt::format("there is no process {}. Find its id with `pgrep NAME`.", pid));
  if (!Descriptor(openat(view.folder.get(), "maps", O_RDONLY | O_CLOEXEC))) {
    throw UserError(
        fmt::format("cannot look at process {}: {}. Run this as the user who started it.", pid, describe_error(errno)));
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
  throw UserError(fmt::format(
      "process {} is not being traced. Start the program with `tracelens run`, and give its id, not that of `run`.",
      pid));
}

}  // namespace tracelens::launch
