#include "collector/inspect/signal_stop.h"

#include <fmt/format.h>
#include <sys/syscall.h>
#include <sys/ucontext.h>

#include <csignal>
#include <cstring>

#include "collector/inspect/memory.h"
#include "collector/inspect/proc_files.h"
#include "interpose/protocol/cut_transfer_linux.h"
#include "interpose/protocol/sleep.h"

namespace tracelens::inspect {
namespace {

bool has_stop_signal(std::string_view status, std::string_view mask) {
  return (number_of(status, mask, 16) >> (protocol::kStopSignal - 1) & 1) != 0;
}

// From the number, six arguments, stack pointer and return address of the call that a thread waits in.
protocol::StopOrder order_for(std::string_view call) {
  if (call.empty() || call[0] < '0' || call[0] > '9') return {};
  const auto number = static_cast<int32_t>(take_number(call));
  const auto next = [&] { return take_number(call, 16); };
  return {.call = number,
          .first_argument = next(),
          .call_digest = protocol::digest({next(), next(), next(), next(), next(), next(), next()})};
}

bool is_in_transfer(std::string_view call) {
  if (call.empty() || call[0] < '0' || call[0] > '9') return false;
  const auto number = static_cast<long>(take_number(call));
  std::array<uint64_t, 6> arguments{};
  for (uint64_t& argument : arguments) argument = take_number(call, 16);
  // A splice that waits is nearly always waiting for its first byte.
  return number != SYS_splice && protocol::moves_all_bytes(number, arguments);
}

class SignalStop {
 public:
  SignalStop(const Subject& subject, const ThreadList& list, uint32_t round, std::vector<Thread>& threads)
      : board_(subject.header.stop),
        memory_(subject.view, subject.pid, subject.meanwhile),
        list_(list),
        round_(round),
        threads_(threads) {}

  bool try_to_stop(const ThreadList::Entry& thread) {
    if (arrived_.contains(thread.own_tid)) return true;
    const std::string status = list_.read(thread, "status");
    // Of a thread that is just leaving, the kernel shows the ids, but no threads and no signal handlers.
    if (number_of(status, "Threads") == 0) return false;
    if (ThreadList::runs_no_code(status)) return true;
    if (!signalled_.contains(thread.tid) && can_take_signal(thread, status)) signal(thread);
    return false;
  }

  void await_arrivals() {
    protocol::sleep_on(board_.arrivals, arrivals_seen_, 1'000'000);
    arrivals_seen_ = board_.arrivals;
    // The list is in the program's memory, and may lead anywhere.
    constexpr size_t kMostThreads = size_t{1} << 17;
    const uint64_t latest = board_.latest;
    protocol::StoppedThread record{.next = latest};
    for (size_t count = 0; record.next != latest_seen_ && record.next != 0 && count < kMostThreads; ++count) {
      memory_.read(record.next, &record, sizeof record);
      if (record.round == round_ && threads_.size() < kMostThreads) add(record);
    }
    latest_seen_ = latest;
  }

 private:
  bool can_take_signal(const ThreadList::Entry& thread, std::string_view status) {
    if (board_.forbids_signal != 0) {
      throw Undetermined{
          "the process's seccomp filter forbids the calls that would stop its threads, and so does ptrace",
          profile::unscanned::kSandbox};
    }
    if (board_.has_small_stacks != 0) {
      throw Undetermined{
          "the process has fibers or signal stacks that a signal might overflow, and ptrace is not "
          "allowed. Give the collector CAP_SYS_PTRACE, or end the other threads first"};
    }
    if (field_of(status, "State").starts_with('T'))
      throw Undetermined{"the process is suspended. Send it SIGCONT first"};
    if (!has_stop_signal(status, "SigCgt")) {
      throw Undetermined{"the process no longer catches the signal that stops its threads"};
    }
    if (!has_stop_signal(status, "SigBlk")) return true;
    // It would stay pending, and reach the program in a sigwait or after an exec. libc blocks it only for a moment.
    const uint64_t time_ns = protocol::monotonic_ns();
    uint64_t& since_ns = blocked_since_ns_[thread.tid];
    if (since_ns == 0 || !field_of(status, "State").starts_with('S')) since_ns = time_ns;
    if (time_ns - since_ns < 100'000'000) return false;
    throw Undetermined{
        fmt::format("thread {} blocks even libc's own signals, so it cannot be stopped", thread.own_tid)};
  }

  void signal(const ThreadList::Entry& thread) {
    const std::string call = list_.read(thread, "syscall");
    // On this CPU, the handler could not finish it.
    if (board_.finish_transfer == 0 && board_.is_for_good == 0 && is_in_transfer(call)) {
      if (protocol::monotonic_ns() - began_ns_ < 1'000'000'000) return;
      throw Undetermined{
          fmt::format("thread {} waits in a transfer that a stop would cut short. Try again later", thread.own_tid)};
    }
    siginfo_t info{};
    const protocol::StopOrder order = order_for(call);
    std::memcpy(&info, &order, sizeof order);
    if (syscall(SYS_rt_tgsigqueueinfo, list_.pid(), thread.tid, protocol::kStopSignal, &info) == 0) {
      signalled_.insert(thread.tid);
    } else if (errno != ESRCH) {
      throw Undetermined{"the process's threads cannot be signalled: " + describe_error(errno)};
    }
  }

  void add(const protocol::StoppedThread& record) {
    constexpr uint64_t kMostBytes = 65536;
    Thread& thread =
        threads_.emplace_back(Thread{static_cast<int64_t>(record.tid), record.descriptor, record.stack_pointer});
    for (const auto& [address, bytes] :
         {std::pair(record.registers, record.register_bytes), {record.vectors, record.vector_bytes}}) {
      if (bytes == 0) continue;
      const std::vector<uint64_t> words = memory_.words(address, std::min(bytes, kMostBytes) / sizeof address);
      thread.registers.insert(thread.registers.end(), words.begin(), words.end());
    }
    // In a signal's context, the program counter follows the general registers.
    if (record.register_bytes != 0 && record.register_bytes < kMostBytes)
      thread.frame_registers = from_signal_context(memory_.words(record.registers, record.register_bytes / kWord + 1));
    thread.is_in_libc_call = record.vector_bytes == 0;
    arrived_.insert(thread.tid);
  }

  // In DWARF's order, which on aarch64 is the kernel's too.
  static std::vector<uint64_t> from_signal_context(std::vector<uint64_t> words) {
#if defined(__x86_64__)
    std::vector<uint64_t> ordered;
    for (const size_t at : {REG_RAX, REG_RDX, REG_RCX, REG_RBX, REG_RSI, REG_RDI, REG_RBP, REG_RSP, REG_R8, REG_R9,
                            REG_R10, REG_R11, REG_R12, REG_R13, REG_R14, REG_R15, REG_RIP}) {
      ordered.push_back(at < words.size() ? words[at] : 0);
    }
    words = std::move(ordered);
#endif
    return words;
  }

  protocol::StopBoard& board_;
  Memory memory_;
  const ThreadList& list_;
  uint32_t round_;
  std::vector<Thread>& threads_;
  std::set<int64_t> signalled_;
  std::set<int64_t> arrived_;
  std::map<int64_t, uint64_t> blocked_since_ns_;
  uint32_t arrivals_seen_ = board_.arrivals;
  uint64_t latest_seen_ = 0;
  const uint64_t began_ns_ = protocol::monotonic_ns();
};

}  // namespace

void stop_others_by_signal(const Subject& subject, const ThreadList& list, uint32_t round,
                           std::vector<Thread>& threads) {
  SignalStop stop(subject, list, round, threads);
  list.stop_all(
      threads, [&](const ThreadList::Entry& thread) { return stop.try_to_stop(thread); },
      [&] { stop.await_arrivals(); });
}

}  // namespace tracelens::inspect
