#include "collector/inspect/thread_list.h"

#include <fcntl.h>
#include <fmt/format.h>

#include "collector/inspect/proc_files.h"

namespace tracelens::inspect {

ThreadList::ThreadList(const platform::ProcessView& view, int64_t pid) : pid_(pid) {
  // The process's /proc may be of a namespace in which we cannot name its threads.
  view_.folder = Descriptor(dup(view.folder.get()));
  if (find_own_namespace()) return;
  view_.folder = Descriptor(open(fmt::format("/proc/{}", pid).c_str(), O_RDONLY | O_DIRECTORY | O_CLOEXEC));
  if (!find_own_namespace()) throw Undetermined{"the process's threads cannot be listed"};
}

bool ThreadList::find_own_namespace() {
  const std::vector<int64_t> pids = ids_of(view_.read("status"), "NStgid", "Tgid");
  level_ = std::ranges::find(pids, pid_) - pids.begin();
  has_one_namespace_ = pids.size() == 1;
  return level_ < pids.size();
}

// Nothing for a thread that is just leaving.
std::optional<ThreadList::Entry> ThreadList::identify(const std::string& name) const {
  const std::string folder = "task/" + name + "/";
  if (has_one_namespace_) return Entry{folder, std::stoll(name), std::stoll(name)};
  const std::vector<int64_t> tids = ids_of(view_.read(folder + "status"), "NSpid", "Pid");
  if (level_ >= tids.size() || tids.back() == 0) return std::nullopt;
  return Entry{folder, tids[level_], tids.back()};
}

bool ThreadList::has(int64_t own_tid) const {
  if (has_one_namespace_) return faccessat(view_.folder.get(), fmt::format("task/{}", own_tid).c_str(), F_OK, 0) == 0;
  return std::ranges::any_of(list_folder(view_.folder, "task"), [&](const std::string& name) {
    const std::optional<Entry> thread = identify(name);
    return thread && thread->own_tid == own_tid;
  });
}

bool ThreadList::is_suspended() const { return field_of(view_.read("status"), "State").starts_with('T'); }

bool ThreadList::runs_no_code(std::string_view status) {
  const std::string_view name = field_of(status, "Name");
  const bool blocks_libcs_signals = (number_of(status, "SigBlk", 16) >> (protocol::kStopSignal - 1) & 1) != 0;
  return field_of(status, "State").starts_with('Z') ||
         ((name.starts_with("iou-") || name.starts_with("vhost-")) && blocks_libcs_signals);
}

void ThreadList::stop_all(const std::vector<Thread>& stopped, const std::function<bool(const Entry&)>& try_to_stop,
                          const std::function<void()>& pause) const {
  constexpr uint64_t kPatienceNs = 2'000'000'000;
  std::set<int64_t> skipped;
  for (const Thread& thread : stopped) skipped.insert(thread.tid);
  std::set<std::string> done;
  for (uint64_t progress_ns = protocol::monotonic_ns();; pause()) {
    const size_t done_before = done.size();
    const std::vector<std::string> names = list_folder(view_.folder, "task");
    bool are_all_done = true;
    for (const std::string& name : names) {
      if (done.contains(name)) continue;
      const std::optional<Entry> thread = identify(name);
      if (thread && (skipped.contains(thread->own_tid) || try_to_stop(*thread))) {
        done.insert(name);
      } else {
        are_all_done = false;
      }
    }
    // A listing skips threads when others end meanwhile, and one may have started another just before it stopped.
    const std::string status = view_.read("status");
    if (are_all_done && !names.empty() && number_of(status, "Threads") == names.size()) return;
    if (field_of(status, "Threads").empty()) throw Undetermined{"the process ended before it could be scanned"};
    if (done.size() != done_before) progress_ns = protocol::monotonic_ns();
    if (protocol::monotonic_ns() - progress_ns > kPatienceNs) {
      throw Undetermined{"a thread did not stop within two seconds"};
    }
  }
}

}  // namespace tracelens::inspect
