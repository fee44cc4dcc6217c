#include "collector/inspect/stop_the_world.h"

#include <fcntl.h>
#include <fmt/format.h>
#include <sys/syscall.h>

#include <csignal>
#include <cstring>
#include <set>

#include "collector/inspect/proc_files.h"
#include "interpose/protocol/sleep.h"

namespace tracelens::inspect {
namespace {

constexpr uint64_t kMillisecond = 1'000'000;

// The process's threads as /proc lists them, and the signals that they have been sent.
class ThreadList {
 public:
  ThreadList(const platform::ProcessView& view, int64_t pid) : pid_(pid) {
    // The process's /proc may be of a namespace in which we cannot name its threads.
    view_.folder = Descriptor(dup(view.folder.get()));
    if (find_own_namespace()) return;
    view_.folder = Descriptor(open(fmt::format("/proc/{}", pid).c_str(), O_RDONLY | O_DIRECTORY | O_CLOEXEC));
    if (!find_own_namespace()) throw Undetermined{"the process's threads cannot be listed"};
  }

  // Signals the threads that are not among `stopped` (by their own ids), and returns whether there were none.
  bool call(const std::set<int64_t>& stopped) {
    const std::vector<std::string> names = list_folder(view_.folder, "task");
    bool all_stopped = true;
    for (const std::string& name : names) {
      Thread& thread = threads_[name];
      if (stopped.contains(thread.own_tid)) continue;
      const std::string status = view_.read("task/" + name + "/status");
      const std::vector<int64_t> tids = ids_of(status, "NSpid", "Pid");
      // Of a thread that is just leaving, the kernel shows the ids, but no threads and no signal handlers.
      if (level_ < tids.size() && number_of(status, "Threads") != 0) {
        thread.own_tid = tids.back();
        if (stopped.contains(thread.own_tid) || runs_no_code(status)) continue;
        if (!thread.was_signalled) signal(name, tids[level_], status, thread);
      }
      all_stopped = false;
    }
    // A listing skips threads when others end meanwhile.
    return all_stopped && number_of(view_.read("status"), "Threads") == names.size();
  }

  bool has_ended() const { return field_of(view_.read("status"), "Threads").empty(); }

 private:
  struct Thread {
    int64_t own_tid = 0;
    bool was_signalled = false;
    uint64_t deaf_since_ns = 0;
  };

  static bool has_stop_signal(std::string_view status, std::string_view mask) {
    return (number_of(status, mask, 16) >> (protocol::kStopSignal - 1) & 1) != 0;
  }

  // The first thread, once it has ended, and the kernel's own workers.
  static bool runs_no_code(std::string_view status) {
    const std::string_view name = field_of(status, "Name");
    return field_of(status, "State").starts_with('Z') ||
           ((name.starts_with("iou-") || name.starts_with("vhost-")) && has_stop_signal(status, "SigBlk"));
  }

  bool find_own_namespace() {
    const std::vector<int64_t> pids = ids_of(view_.read("status"), "NStgid", "Tgid");
    level_ = std::ranges::find(pids, pid_) - pids.begin();
    return level_ < pids.size();
  }

  void signal(const std::string& name, int64_t tid, std::string_view status, Thread& thread) const {
    const std::string_view state = field_of(status, "State");
    if (state.starts_with('T')) throw Undetermined{"the process is suspended. Send it SIGCONT first"};
    if (!has_stop_signal(status, "SigCgt"))
      throw Undetermined{"the process no longer catches the signal that stops its threads"};
    // It would stay pending, and reach the program in a sigwait or after an exec. libc blocks it only for a moment.
    if (has_stop_signal(status, "SigBlk")) {
      const uint64_t time_ns = protocol::monotonic_ns();
      if (thread.deaf_since_ns == 0 || !state.starts_with('S')) thread.deaf_since_ns = time_ns;
      if (time_ns - thread.deaf_since_ns < 100 * kMillisecond) return;
      throw Undetermined{
          fmt::format("thread {} blocks even libc's own signals, so it cannot be stopped", thread.own_tid)};
    }
    siginfo_t info{};
    const protocol::StopOrder order = order_for(view_.read("task/" + name + "/syscall"));
    std::memcpy(&info, &order, sizeof order);
    thread.was_signalled = syscall(SYS_rt_tgsigqueueinfo, pid_, tid, protocol::kStopSignal, &info) == 0;
    if (!thread.was_signalled && errno != ESRCH) {
      throw Undetermined{"the process's threads cannot be signalled: " + describe_error(errno)};
    }
  }

  // From the number, six arguments, stack pointer and return address of the call that a thread waits in.
  static protocol::StopOrder order_for(std::string_view call) {
    if (call.empty() || call[0] < '0' || call[0] > '9') return {};
    const auto number = static_cast<int32_t>(take_number(call));
    const auto next = [&] { return take_number(call, 16); };
    return {.call = number,
            .first_argument = next(),
            .call_digest = protocol::digest({next(), next(), next(), next(), next(), next(), next()})};
  }

  int64_t pid_;
  platform::ProcessView view_;
  size_t level_ = 0;
  std::map<std::string, Thread> threads_;
};

}  // namespace

StopTheWorld::Round::Round(protocol::StopBoard& board) : board_(board) {
  static uint32_t rounds = 0;
  board.latest = 0;
  board.round = number_ = ++rounds;
}

StopTheWorld::Round::~Round() {
  board_.round = 0;
  protocol::wake(board_.round);
}

StopTheWorld::StopTheWorld(const Subject& subject, Memory& memory) : subject_(subject), memory_(memory) {
  if (const std::optional<decode::ExitNotice>& exit = subject.state.exit) {
    memory.read(exit->thread, &threads_.emplace_back(), sizeof(protocol::StoppedThread));
  }
  if (threads_.empty() || memory.usage().threads > 1) stop_others();
  subject.drain();
}

void StopTheWorld::stop_others() {
  constexpr uint64_t kPatienceNs = 2000 * kMillisecond;
  protocol::StopBoard& board = subject_.header.stop;
  ThreadList list(subject_.view, subject_.state.pid);
  round_.emplace(board);
  if (board.execs != 0) throw Undetermined{"the process was in the middle of an exec"};
  std::set<int64_t> stopped;
  size_t known = 0;
  for (uint64_t progress_ns = protocol::monotonic_ns();;) {
    const uint32_t arrivals = board.arrivals;
    take_arrivals();
    if (known < threads_.size()) progress_ns = protocol::monotonic_ns();
    for (; known < threads_.size(); ++known) stopped.insert(static_cast<int64_t>(threads_[known].tid));
    if (list.call(stopped) && !threads_.empty()) return;
    if (list.has_ended()) throw Undetermined{"the process ended before it could be scanned"};
    if (board.arrivals == arrivals && protocol::monotonic_ns() - progress_ns > kPatienceNs) {
      throw Undetermined{"a thread did not stop within two seconds"};
    }
    // A thread may be waiting for room in a ring, with its signals blocked.
    subject_.drain();
    protocol::sleep_on(board.arrivals, arrivals, kMillisecond);
  }
}

void StopTheWorld::take_arrivals() {
  // The list is in the program's memory, and may lead anywhere.
  constexpr size_t kMostThreads = size_t{1} << 17;
  const uint64_t latest = subject_.header.stop.latest;
  protocol::StoppedThread thread{.next = latest};
  for (size_t count = 0; thread.next != latest_arrival_ && thread.next != 0 && count < kMostThreads; ++count) {
    memory_.read(thread.next, &thread, sizeof thread);
    if (thread.round == round_->number() && threads_.size() < kMostThreads) threads_.push_back(thread);
  }
  latest_arrival_ = latest;
}

void StopTheWorld::confirm() const {
  memory_.confirm(threads_.front().registers);
  if (subject_.header.abandoned != 0 || (round_ && subject_.header.stop.deserted == round_->number())) {
    throw Undetermined{"the collector was held up, and the process went on during the scan"};
  }
}

}  // namespace tracelens::inspect
