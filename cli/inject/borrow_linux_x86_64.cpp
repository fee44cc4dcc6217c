#include "cli/inject/borrow.h"

#include <fmt/format.h>
#include <sys/ptrace.h>
#include <sys/utsname.h>
#include <sys/wait.h>

#include <csignal>
#include <random>
#include <thread>

#include "cli/inject/safe_point.h"
#include "cli/inject/system_calls.h"
#include "collector/inspect/cut_transfer.h"
#include "collector/inspect/proc_files.h"
#include "collector/inspect/thread_list.h"
#include "interpose/protocol/stop.h"

namespace tracelens::inject {
namespace {

using Clock = std::chrono::steady_clock;
using namespace std::chrono_literals;

// From best to worst.
enum class Rank : uint8_t { waiting, running, waiting_with_timeout, transferring, parent };

struct Candidate {
  Rank rank;
  pid_t tid;
  int64_t own_tid;
};

uint64_t signal_bit(int signal) { return uint64_t{1} << (signal - 1); }

// Before Linux 5.1, ptrace tells the call's mask and not the thread's own.
bool kernel_tells_own_mask() {
  utsname system{};
  std::pair<int, int> release;
  uname(&system);
  std::sscanf(system.release, "%d.%d", &release.first, &release.second);
  return release >= std::pair(5, 1);
}

std::optional<Rank> rank_of(const Target& target, const std::string& tid) {
  const std::string text = target.view.read("task/" + tid + "/syscall");
  if (text.empty() || text.starts_with("running") || text.starts_with('-')) return Rank::running;
  std::string_view rest = text;
  SystemCall call{static_cast<long>(inspect::take_number(rest))};
  for (uint64_t& argument : call.arguments) argument = inspect::take_number(rest, 16);
  const Wait wait = kind_of_wait(target, call);
  if (wait == Wait::unsuitable) return std::nullopt;
  return wait == Wait::goes_on       ? Rank::waiting
         : wait == Wait::starts_over ? Rank::waiting_with_timeout
                                     : Rank::transferring;
}

// The best few. None while a thread sleeps with the loader's lock: it may be waiting for the one that we would borrow.
std::vector<Candidate> list_candidates(const Target& target, const Sandbox& sandbox) {
  constexpr size_t kEnough = 16;
  static std::minstd_rand random(getpid());
  std::vector<std::string> tids = inspect::list_folder(target.view.folder, "task");
  std::ranges::shuffle(tids, random);
  const std::vector<int64_t> holders = target.holders_of_loader();
  std::vector<Candidate> candidates;
  for (const std::string& tid : tids) {
    const std::string status = target.view.read("task/" + tid + "/status");
    const std::vector<int64_t> ids = inspect::ids_of(status, "NSpid", "Pid");
    const std::string_view state = inspect::field_of(status, "State");
    if (ids.empty() || !(state.starts_with('R') || state.starts_with('S'))) continue;
    const std::optional<Rank> rank = rank_of(target, tid);
    if (std::ranges::count(holders, ids.back()) != 0) {
      if (state.starts_with('S') && target.holders_of_loader() == holders) return {};
    } else if (rank && sandbox.is_told_by(status)) {
      // The kernel does not drop an ignored SIGCHLD for a thread that is being traced, and wakes another thread for it.
      const bool has_children = !target.view.read("task/" + tid + "/children").empty();
      candidates.push_back({has_children ? Rank::parent : *rank, std::stoi(tid), ids.back()});
    }
    if (candidates.size() == kEnough) break;
  }
  std::ranges::stable_sort(candidates, {}, &Candidate::rank);
  return candidates;
}

class StoppedThread {
 public:
  // Throws a refusal if ptrace is not allowed.
  StoppedThread(const Target& target, const Sandbox& sandbox, pid_t tid, Deadline deadline)
      : target_(target), sandbox_(sandbox), tid_(tid) {
    if (!seize()) return;
    ptrace(PTRACE_INTERRUPT, tid, nullptr, nullptr);
    await_stop(deadline);
  }
  StoppedThread(const StoppedThread&) = delete;

  ~StoppedThread() {
    if (is_stopped_ && !is_sent_) put_back();
    if (is_stopped_) ptrace(PTRACE_DETACH, tid_, nullptr, signal_);
  }

  // Whether it was stopped by us alone, and is still in the program that we studied.
  bool is_ours() const { return is_stopped_ && is_plain_stop_ && target_.is_same_image(); }
  const user_regs_struct& registers() const { return registers_; }

  // False if its stack has no room for the frame.
  bool send_into_stub(StubFrame frame) {
    const SystemCall call = SystemCall::of(registers_);
    if (swaps_signal_mask(call) && !kernel_tells_own_mask()) return false;
    if (ptrace(PTRACE_GETSIGMASK, tid_, sizeof frame.own_signals, &frame.own_signals) != 0) return false;
    // libc's own signal makes every thread answer a setuid, while the sender holds a lock that dlopen needs.
    const int signal_of_libc = target_.is_musl ? 34 : 33;
    // Only those with a handler: an ignored signal that is blocked here would interrupt another thread.
    const uint64_t handled = inspect::number_of(target_.view.read("status"), "SigCgt", 16);
    frame.blocked_signals = (handled & ~signal_bit(signal_of_libc)) | frame.own_signals;

    const uint64_t code = write_code();
    user_regs_struct next = registers_;
    if (inspect::prepare_rest_of_transfer(target_.view, tid_, next)) next.rip = code + offset_of_transfer_routine();
    const Fails fails = set_up_restart(next, sandbox_.allows_restart());
    if (fails != Fails::never && sandbox_.allows_look_at_signals()) {
      frame.interrupting_signals = frame.blocked_signals & ~frame.own_signals & ~signal_bit(protocol::kStopSignal);
      frame.restart_flag = fails == Fails::unless_handler_restarts ? SA_RESTART : 0;
    }
    const uint64_t saved[] = {next.r15, next.r14, next.r13, next.r12,    next.rbp, next.rbx,
                              next.r11, next.r10, next.r9,  next.r8,     next.rax, next.rcx,
                              next.rdx, next.rsi, next.rdi, next.eflags, next.rip};
    std::memcpy(reinterpret_cast<char*>(&frame) + offsetof(StubFrame, r15), saved, sizeof saved);

    next.rsp -= kRedZone + sizeof frame;
    next.rip = code;
    next.orig_rax = -1;  // Or the kernel would start the call again now.
    if (!write_frame(next.rsp, frame)) return false;
    if (ptrace(PTRACE_SETREGS, tid_, nullptr, &next) != 0) return false;
    is_sent_ = true;
    // The stub does so too, but a signal that came during the stop would be handled before that.
    ptrace(PTRACE_SETSIGMASK, tid_, sizeof frame.blocked_signals, &frame.blocked_signals);
    return true;
  }

 private:
  bool seize() const {
    // Another tracer may have let go of it just after our try.
    constexpr int kTries = 3;
    std::string status;
    for (int tries = 0; tries < kTries; ++tries) {
      if (ptrace(PTRACE_SEIZE, tid_, nullptr, nullptr) == 0) return true;
      if (errno == ESRCH) return false;
      status = target_.view.read(fmt::format("task/{}/status", tid_));
      if (inspect::ThreadList::runs_no_code(status) || status.empty() || is_held_by_tracelens(status)) return false;
    }
    throw refusal_by_kernel(target_.pid, status);
  }

  void await_stop(Deadline deadline) {
    const Clock::time_point limit = std::max(Clock::now(), deadline.usual) + 2s;
    int status = 0;
    // A thread that is waiting for a disk stops only afterwards. Our end lets it go.
    for (pid_t changed = 0; (changed = waitpid(tid_, &status, __WALL | WNOHANG)) != tid_;) {
      if (changed < 0) return;
      if (Clock::now() > limit) throw refusal(target_.pid, "one of its threads does not stop. Try again later");
      std::this_thread::sleep_for(20us);
    }
    is_stopped_ = WIFSTOPPED(status) && ptrace(PTRACE_GETREGS, tid_, nullptr, &registers_) == 0;
    const bool is_event = status >> 16 == PTRACE_EVENT_STOP;
    is_plain_stop_ = is_event && WSTOPSIG(status) == SIGTRAP;
    // One that was about to take a signal must still get it.
    if (!is_event) signal_ = WSTOPSIG(status);
  }

  void put_back() {
    user_regs_struct next = registers_;
    try {
      if (is_ours() && inspect::prepare_rest_of_transfer(target_.view, tid_, next)) {
        next.rip = write_code() + offset_of_transfer_routine();
      }
    } catch (const UserError&) {
      // The call then returns early, as after a signal.
      return;
    }
    leave_restart_to_kernel(next, sandbox_.allows_restart());
    if (next.rax != registers_.rax || next.rip != registers_.rip) ptrace(PTRACE_SETREGS, tid_, nullptr, &next);
  }

  bool write_frame(uint64_t address, const StubFrame& frame) const {
    // The stub's first call goes below the frame.
    const struct {
      uint64_t return_address;
      StubFrame frame;
    } all{0, frame};
    return inspect::write_to_stack(tid_, address - sizeof all.return_address, &all, sizeof all);
  }

  // Returns its address.
  uint64_t write_code() const {
    const std::string_view code = stub_code();
    const uint64_t address = find_room_for_code(target_, code.size() + sizeof(long));
    std::string present(code.size(), '\0');
    if (target_.memory.read(address, present.data(), present.size()) && present == code) return address;
    for (size_t offset = 0; offset < code.size(); offset += sizeof(long)) {
      long word = 0;
      code.copy(reinterpret_cast<char*>(&word), sizeof word, offset);
      if (ptrace(PTRACE_POKETEXT, tid_, address + offset, word) != 0) {
        throw refusal(target_.pid, fmt::format("its code may not be written to. Next time, {}", kStartItWaiting));
      }
    }
    return address;
  }

  const Target& target_;
  const Sandbox& sandbox_;
  const pid_t tid_;
  user_regs_struct registers_{};
  long signal_ = 0;
  bool is_stopped_ = false;
  bool is_plain_stop_ = false;
  bool is_sent_ = false;
};

// How long the borrowed thread may wait for another thread's dlopen.
timespec deadline_for_lock() {
  const auto time = (std::chrono::system_clock::now() + 50ms).time_since_epoch();
  return {time / 1s, time % 1s / 1ns};
}

}  // namespace

bool borrow_thread(const Target& target, Sandbox& sandbox, StubFrame errand, Deadline deadline) {
  const uint64_t fixed_bytes = errand.order_bytes;
  // Each stop costs a waiting thread its timeout or a part of its transfer, so others get the first few tries.
  constexpr int kRoundsPerRank = 4;
  constexpr int kEnoughRounds = 2000;
  bool may_be_starved = true;
  for (int round = 0; Clock::now() < (may_be_starved ? deadline.for_starved_thread : deadline.usual); ++round) {
    const std::vector<Candidate> candidates = list_candidates(target, sandbox);
    for (const Candidate& candidate : candidates) {
      if (static_cast<int>(candidate.rank) > static_cast<int>(candidates.front().rank) + round / kRoundsPerRank) break;
      StoppedThread thread(target, sandbox, candidate.tid, deadline);
      if (!thread.is_ours()) continue;
      sandbox.read_filters(candidate.tid);
      sandbox.require_calls(errand.dlopen != 0, target.is_musl);
      if (!is_at_safe_point(target, candidate.own_tid, thread.registers())) continue;
      errand.order_bytes = fixed_bytes + sandbox.describe().size();
      errand.wants_memory_file &= sandbox.allows_memory_file() ? 1 : 0;
      errand.lock_deadline = deadline_for_lock();
      if (thread.send_into_stub(errand)) return true;
    }
    if (!target.is_same_image()) return false;
    // A thread that waits at an unsafe point is not to be woken all the time.
    const bool is_running = !candidates.empty() && candidates.front().rank == Rank::running;
    may_be_starved = round < kEnoughRounds && std::ranges::count(candidates, Rank::running, &Candidate::rank) != 0;
    std::this_thread::sleep_for(is_running ? 100us : std::min<std::chrono::microseconds>(200us * (round + 1), 20ms));
  }
  throw refusal(target.pid, fmt::format("none of its threads came to a point where it is safe to load a library: each "
                                        "stayed in a lock, the allocator, the loader, a signal handler or a call that "
                                        "cannot be interrupted. Try again, or {}",
                                        kStartItWaiting));
}

}  // namespace tracelens::inject
