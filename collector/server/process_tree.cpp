#include "collector/server/process_tree.h"

#include <fmt/format.h>
#include <sys/wait.h>

#include <algorithm>

#include "collector/platform/program_path.h"

namespace tracelens::server {
namespace {

using profile::Ending;

template <class Map>
auto find_in(Map& map, typename Map::key_type key) -> std::optional<typename Map::mapped_type> {
  const auto found = map.find(key);
  return found != map.end() ? std::optional(found->second) : std::nullopt;
}

}  // namespace

void ProcessTree::add(const Arrival& arrival) {
  const int64_t pid = arrival.pid;
  profile::Process process{
      .pid = pid, .parent_pid = arrival.parent_pid, .command = arrival.command, .start_ns = arrival.time_ns};
  const std::optional<Pending> launched = find_in(launches_, pid);
  launches_.erase(pid);
  if (arrival.by_exec && latest_of_pid_.contains(pid)) {
    process.parent = latest_of_pid_[pid];
    process.parent_pid = at(*process.parent).parent_pid;
  } else {
    // What a parent says is surer than the system, which names init for an orphan.
    process.parent = arrival.forked_from ? arrival.forked_from
                     : launched          ? launched->launch.by
                                         : find_in(latest_of_pid_, arrival.parent_pid);
    if (process.parent && !members_.contains(*process.parent)) process.parent.reset();
    if (process.parent) process.parent_pid = at(*process.parent).pid;
    if (process.parent && arrival.forked_from) process.command = at(*process.parent).command;
    first_of_pid_[pid] = arrival.entry;
  }
  latest_of_pid_[pid] = arrival.entry;
  members_[arrival.entry] = {std::move(process), arrival.forked_from.has_value()};
  has_changed_ = true;
}

void ProcessTree::set_ending(profile::Process& process, std::optional<int> wait_status) {
  if (!wait_status) return;
  const int status = *wait_status;
  const Ending ending = WIFSIGNALED(status) ? Ending::killed : Ending::exited;
  const int number = WIFSIGNALED(status) ? WTERMSIG(status) : WEXITSTATUS(status);
  has_changed_ |= process.ending != ending || process.status != number;
  process.ending = ending;
  process.status = number;
}

void ProcessTree::end(uint32_t entry, bool by_exec, std::optional<int> wait_status, std::optional<int> exit_status,
                      uint64_t time_ns) {
  profile::Process& process = at(entry);
  const std::optional<Pending> exec = find_in(launches_, process.pid);
  const bool has_launched = exec && exec->launch.by == entry;
  has_changed_ |= !exit_status || by_exec;
  process.ending = by_exec || has_launched ? Ending::exec : exit_status ? Ending::exited : Ending::unknown;
  process.status = process.ending == Ending::exited ? *exit_status : 0;
  if (by_exec) return;
  if (const auto told = early_statuses_.extract(process.pid)) wait_status = told.mapped();
  if (has_launched) {
    launches_.erase(process.pid);
    add_untraced(exec->launch, wait_status, time_ns);
  } else {
    set_ending(process, wait_status);
  }
}

void ProcessTree::expect(Launch launch) {
  const int64_t pid = launch.pid;
  const bool is_exec = launch.by && at(*launch.by).pid == pid;
  // The child may have joined, and even ended, before its parent's word is read.
  constexpr uint64_t kClockErrorNs = 50'000;
  if (const auto first = find_in(first_of_pid_, pid); first && !is_exec && launch.by) {
    Member& child = members_.at(*first);
    if (child.process.start_ns + kClockErrorNs >= launch.time_ns || at(latest_of_pid_[pid]).ending == Ending::running) {
      if (*launch.by < *first && !child.was_forked) {
        child.process.parent = launch.by;
        child.process.parent_pid = at(*launch.by).pid;
      }
      return;
    }
  }
  launches_[pid] = {std::move(launch), is_exec ? nullptr : std::make_shared<platform::ProcessHandle>(pid)};
}

void ProcessTree::cancel_launch(int64_t pid) { launches_.erase(pid); }

// By the time that a parent's word is read, the pid may be another process's.
ProcessTree::Member* ProcessTree::holder_of(int64_t pid, uint64_t time_ns) {
  const std::optional<uint32_t> latest = find_in(latest_of_pid_, pid);
  if (!latest) return nullptr;
  if (at(*latest).start_ns <= time_ns) return &members_.at(*latest);
  Member* holder = nullptr;
  for (auto& [entry, member] : members_) {
    const profile::Process& process = member.process;
    if (process.pid != pid || process.start_ns > time_ns) continue;
    if (holder == nullptr || process.start_ns >= holder->process.start_ns) holder = &member;
  }
  return holder;
}

void ProcessTree::note_status(int64_t pid, int wait_status, std::optional<uint32_t> parent, uint64_t time_ns) {
  if (const auto pending = launches_.find(pid);
      pending != launches_.end() && pending->second.launch.time_ns <= time_ns) {
    early_statuses_[pid] = wait_status;
    return;
  }
  // A process is waited for once. A second word is of one that is not here, or not yet.
  Member* const holder = holder_of(pid, time_ns);
  if (holder == nullptr || holder->was_waited_for) return;
  if (holder->process.ending == Ending::running) {
    early_statuses_[pid] = wait_status;
  } else if (!parent || holder->process.parent_pid == at(*parent).pid) {
    set_ending(holder->process, wait_status);
  } else {
    return;
  }
  holder->was_waited_for = true;
}

std::vector<int64_t> ProcessTree::ended_launches() {
  std::vector<int64_t> pids;
  for (const auto& [pid, pending] : launches_) {
    if (pending.handle && pending.handle->has_ended()) pids.push_back(pid);
  }
  return pids;
}

void ProcessTree::settle_launches(const std::vector<int64_t>& pids, uint64_t time_ns) {
  for (const int64_t pid : pids) {
    const auto pending = launches_.extract(pid);
    if (!pending || !pending.mapped().handle) continue;
    const auto told = early_statuses_.extract(pid);
    add_untraced(pending.mapped().launch, told ? told.mapped() : pending.mapped().handle->wait_status(), time_ns);
  }
}

std::vector<int64_t> ProcessTree::pending_pids() const {
  std::vector<int64_t> pids;
  for (const auto& [pid, pending] : launches_) pids.push_back(pid);
  return pids;
}

size_t ProcessTree::pending_launches() const {
  return std::ranges::count_if(launches_, [](const auto& entry) { return entry.second.handle != nullptr; });
}

void ProcessTree::add_untraced(const Launch& launch, std::optional<int> wait_status, uint64_t time_ns) {
  profile::Process process{
      .pid = launch.pid, .parent = launch.by, .command = launch.command, .start_ns = launch.time_ns};
  if (launch.by) {
    const profile::Process& launcher = at(*launch.by);
    process.parent_pid = launcher.pid == launch.pid ? launcher.parent_pid : launcher.pid;
    process.start_ns = std::max(process.start_ns, launcher.start_ns);
  }
  process.peak_ns = process.start_ns;
  process.end_ns = std::max(time_ns, process.start_ns);
  process.ending = Ending::unknown;
  set_ending(process, wait_status);
  process.untraced = platform::why_untraceable(platform::find_program(launch.path).value_or(launch.path));
  if (process.untraced.empty()) {
    process.untraced =
        "it never reached the collector. It ended while loading, or could not read the library, or is in "
        "a sandbox or another network namespace";
  }
  process.leaks_unknown = "the process was not traced";
  process.leaks_unknown_code = profile::unscanned::kUntraced;
  const uint32_t entry = latest_of_pid_[launch.pid] = next_untraced_++;
  members_[entry] = {std::move(process)};
  count_memory(entry);
  has_changed_ = true;
}

void ProcessTree::warn(const char* code, const std::string& text) {
  has_changed_ = true;
  if (warnings_.size() < kMaxWarnings) return warnings_.push_back({code, text});
  ++dropped_warnings_;
}

void ProcessTree::note_gap(const char* code, const std::string& text) {
  has_gap_ = true;
  warn(code, text);
}

std::map<uint32_t, uint32_t> ProcessTree::describe(profile::Profile& profile) const {
  std::vector<std::pair<uint64_t, uint32_t>> order;
  order.reserve(members_.size());
  for (const auto& [entry, member] : members_) order.emplace_back(member.process.start_ns, entry);
  std::ranges::sort(order);

  std::map<uint32_t, uint32_t> position;
  profile.processes.reserve(order.size());
  for (const auto& [start_ns, entry] : order) {
    std::optional<uint32_t>& parent = profile.processes.emplace_back(members_.at(entry).process).parent;
    if (parent) parent = find_in(position, *parent);
    position[entry] = profile.processes.size() - 1;
  }
  profile.complete = !has_gap_ && forgotten_ == 0;
  profile.notices = warnings_;
  if (dropped_warnings_ > 0) {
    profile.notices.push_back({profile::notice::kOther, fmt::format("and {} more warnings", dropped_warnings_)});
  }
  if (forgotten_ > 0) {
    profile.notices.push_back(
        {profile::notice::kLeftOut,
         fmt::format("the collector reached its budget, and left out {} ended processes, which made {} allocations. "
                     "Raise --max-memory to keep every process",
                     forgotten_, forgotten_allocations_)});
  }
  return position;
}

}  // namespace tracelens::server
