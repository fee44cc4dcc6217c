#include "collector/inspect/stop_the_world.h"

#include "collector/inspect/proc_files.h"
#include "collector/inspect/ptrace_stop.h"
#include "collector/inspect/signal_stop.h"
#include "interpose/protocol/sleep.h"

namespace tracelens::inspect {
namespace {

// While it is open, signalled threads sleep, and none begins an exec.
class Round {
 public:
  Round(protocol::StopBoard& board, bool is_for_good) : board_(board), is_for_good_(is_for_good) {
    static std::atomic<uint32_t> rounds = 0;
    number_ = ++rounds;
    board.latest = 0;
    board.is_for_good = is_for_good ? 1 : 0;
    board.round = number_;
  }
  Round(const Round&) = delete;
  ~Round() {
    if (is_for_good_) return;
    board_.round = 0;
    protocol::wake(board_.round);
  }

  uint32_t number() const { return number_; }
  void call_off() { is_for_good_ = false; }

 private:
  protocol::StopBoard& board_;
  bool is_for_good_;
  uint32_t number_;
};

}  // namespace

struct StopTheWorld::Means {
  const protocol::ProcessHeader& header;
  std::optional<Round> round;
  std::optional<PtraceStop> ptrace;
};

StopTheWorld::StopTheWorld(const Subject& subject, bool is_at_exit, const std::function<bool()>& is_bad_moment)
    : means_(new Means{subject.header}) {
  try {
    stop(subject, is_at_exit, is_bad_moment);
  } catch (Undetermined& undetermined) {
    failure_ = std::move(undetermined);
  }
}

StopTheWorld::~StopTheWorld() = default;

void StopTheWorld::stop(const Subject& subject, bool is_at_exit, const std::function<bool()>& is_bad_moment) {
  protocol::ProcessHeader& header = subject.header;
  if (header.stop.cpu != protocol::kThisCpu) throw Undetermined{"the process runs under an emulator"};
  const protocol::ExitBoard& exit = header.exit;
  if (is_at_exit) {
    threads_.push_back(
        {exit.tid, exit.descriptor, exit.stack_pointer, {std::begin(exit.registers), std::end(exit.registers)}, true});
    if (number_of(subject.view.read("status"), "Threads") == 1) return;
  }

  const bool is_for_good = is_at_exit && exit.kind == protocol::Exit::process;
  const ThreadList list(subject.view, subject.pid);
  if (is_at_exit && !list.has(threads_.front().tid)) {
    throw Undetermined{"a sandbox hides which of the process's threads is exiting", profile::unscanned::kSandbox};
  }
  if (!is_for_good && header.stop.forbids_restart != 0) {
    throw Undetermined{"the process's seccomp filter would kill a thread whose wait goes on after a stop",
                       profile::unscanned::kSandbox};
  }
  if (!is_at_exit && list.is_suspended()) throw Undetermined{"the process is suspended. Send it SIGCONT first"};
  Round& round = means_->round.emplace(header.stop, is_for_good);
  if (header.stop.execs != 0) throw Undetermined{"the process was in the middle of an exec"};
  if (is_for_good) header.exit.holds_threads = 1;

  const auto call_off_if_bad = [&] {
    is_called_off_ = header.stop.forbids_restart == 0 && is_bad_moment();
    if (is_called_off_) round.call_off();
    return is_called_off_;
  };
  if (means_->ptrace.emplace(list, header.stop, is_for_good).stop_others(threads_, call_off_if_bad)) return;
  means_->ptrace.reset();
  stop_others_by_signal(subject, list, round.number(), threads_);
  call_off_if_bad();
}

bool StopTheWorld::has_held() const {
  const protocol::ProcessHeader& header = means_->header;
  const bool has_deserted = means_->round && !means_->ptrace && header.stop.deserted == means_->round->number();
  return header.abandoned == protocol::Abandoned::no && !has_deserted;
}

}  // namespace tracelens::inspect
