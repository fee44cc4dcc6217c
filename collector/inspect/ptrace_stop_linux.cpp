#include "collector/inspect/ptrace_stop.h"

#include <elf.h>
#include <sys/ptrace.h>
#include <sys/syscall.h>
#include <sys/uio.h>
#include <sys/user.h>
#include <sys/wait.h>

#include <csignal>
#include <thread>

#include "base/error.h"
#include "collector/inspect/cut_transfer.h"
#include "collector/inspect/proc_files.h"

namespace tracelens::inspect {
namespace {

struct NotAllowed {};

// What matters of a stopped thread's registers, whatever the CPU.
struct Registers {
  user_regs_struct all{};
  uint64_t pc = 0;
  uint64_t sp = 0;
  uint64_t thread_pointer = 0;
  bool is_in_system_call = false;
};

// Returns the number of bytes, or 0 if the thread is not stopped.
size_t read_registers(pid_t tid, int set, void* into, size_t capacity) {
  iovec room{into, capacity};
  return ptrace(PTRACE_GETREGSET, tid, set, &room) == 0 ? room.iov_len : 0;
}

#if defined(__x86_64__)
constexpr int kVectorSet = NT_X86_XSTATE;
constexpr uint64_t kRedZone = 128;
constexpr size_t kGeneralRegisters = 15;
constexpr bool kCanRestartCalls = true;

void interpret(pid_t /*tid*/, Registers& registers) {
  const user_regs_struct& all = registers.all;
  registers = {all, all.rip, all.rsp, all.fs_base, static_cast<int64_t>(all.orig_rax) >= 0};
}

std::vector<uint64_t> in_dwarf_order(const user_regs_struct& all) {
  return {all.rax, all.rdx, all.rcx, all.rbx, all.rsi, all.rdi, all.rbp, all.rsp, all.r8,
          all.r9,  all.r10, all.r11, all.r12, all.r13, all.r14, all.r15, all.rip};
}

// A stop makes epoll_wait and a few others fail with EINTR. With this result instead, the kernel starts the call again,
// unless it then runs a handler of the program's.
void restart_failed_call(pid_t tid, Registers registers, const ThreadList& list, const protocol::StopBoard& board) {
  constexpr int64_t kRestartUnlessHandled = -514;  // ERESTARTNOHAND
  user_regs_struct& all = registers.all;
  if (board.finish_transfer != 0 && prepare_rest_of_transfer(list.view(), tid, all)) {
    all.rip = board.finish_transfer;
    ptrace(PTRACE_SETREGS, tid, nullptr, &all);
    return;
  }
  if (!registers.is_in_system_call || static_cast<int64_t>(all.rax) != -EINTR || all.orig_rax == SYS_close) return;
  all.rax = kRestartUnlessHandled;
  ptrace(PTRACE_SETREGS, tid, nullptr, &all);
}
#else
constexpr int kVectorSet = NT_FPREGSET;
constexpr uint64_t kRedZone = 0;
constexpr size_t kGeneralRegisters = 31;
constexpr bool kCanRestartCalls = false;  // The result has replaced the call's first argument.

void interpret(pid_t tid, Registers& registers) {
  registers.pc = registers.all.pc;
  registers.sp = registers.all.sp;
  read_registers(tid, NT_ARM_TLS, &registers.thread_pointer, sizeof registers.thread_pointer);
}

// Only an exit is stopped in this way here, and its frames are not unwound.
std::vector<uint64_t> in_dwarf_order(const user_regs_struct& /*all*/) { return {}; }

void restart_failed_call(pid_t /*tid*/, const Registers& /*registers*/, const ThreadList& /*list*/,
                         const protocol::StopBoard& /*board*/) {}
#endif

// A collector that is suspended with SIGSTOP must not keep the program stopped.
class WakeUpCall {
 public:
  WakeUpCall() {
    sigevent event{};
    event.sigev_notify = SIGEV_SIGNAL;
    event.sigev_signo = SIGCONT;
    const itimerspec each_second{{1, 0}, {1, 0}};
    is_set_ = timer_create(CLOCK_MONOTONIC, &event, &timer_) == 0;
    if (is_set_) timer_settime(timer_, 0, &each_second, nullptr);
  }
  WakeUpCall(const WakeUpCall&) = delete;
  ~WakeUpCall() {
    if (is_set_) timer_delete(timer_);
  }

 private:
  timer_t timer_{};
  bool is_set_ = false;
};

class Tracer {
 public:
  Tracer(const ThreadList& list, const protocol::StopBoard& board) : list_(list), board_(board) {}

  bool try_to_stop(const ThreadList::Entry& thread) {
    const auto tid = static_cast<pid_t>(thread.tid);
    if (!seized_.contains(tid)) {
      // The kernel does not drop an ignored SIGCHLD for a traced thread, and wakes another thread for it. So a thread
      // with children is the last to be stopped, and the first to be let go.
      if (!list_.read(thread, "children").empty() && parents_.insert(tid).second) return false;
      return seize(thread);
    }
    Registers registers;
    if (read_registers(tid, NT_PRSTATUS, &registers.all, sizeof registers.all) == 0) {
      return ThreadList::runs_no_code(list_.read(thread, "status"));
    }
    interpret(tid, registers);
    restart_failed_call(tid, registers, list_, board_);
    threads_.push_back(describe(thread, registers));
    return true;
  }

  std::vector<Thread> take_threads() { return std::move(threads_); }

  void let_go() const {
    std::vector<pid_t> order(seized_.begin(), seized_.end());
    std::partition(order.begin(), order.end(), [&](pid_t tid) { return parents_.contains(tid); });
    for (const pid_t tid : order) {
      // One that was about to take a signal must still get it.
      siginfo_t stop{};
      waitid(P_PID, tid, &stop, WSTOPPED | WNOHANG | WNOWAIT | __WALL);
      const long signal = stop.si_pid == tid && stop.si_status < NSIG ? stop.si_status : 0;
      ptrace(PTRACE_DETACH, tid, nullptr, signal);
    }
  }

  // Until we have seen a thread's end, the process's parent cannot see the process's.
  static void await_ends() {
    while (retry([] { return waitpid(-1, nullptr, __WALL | __WNOTHREAD); }) > 0) {
    }
  }

 private:
  // Returns whether there is nothing to stop.
  bool seize(const ThreadList::Entry& thread) {
    const auto tid = static_cast<pid_t>(thread.tid);
    if (ptrace(PTRACE_SEIZE, tid, nullptr, nullptr) == 0) {
      seized_.insert(tid);
      ptrace(PTRACE_INTERRUPT, tid, nullptr, nullptr);
      return false;
    }
    if (errno == ESRCH) return false;
    const std::string status = list_.read(thread, "status");
    if (ThreadList::runs_no_code(status)) return true;
    const bool is_leaving = number_of(status, "Threads") == 0 || field_of(status, "State").starts_with('X');
    return is_leaving ? false : throw NotAllowed();
  }

  Thread describe(const ThreadList::Entry& entry, const Registers& registers) const {
    const auto tid = static_cast<pid_t>(entry.tid);
    const auto* general = reinterpret_cast<const uint64_t*>(&registers.all);
    Thread thread{entry.own_tid, registers.thread_pointer + board_.descriptor_offset, registers.sp};
    thread.registers.assign(general, general + kGeneralRegisters);
    thread.registers.push_back(registers.sp);
    thread.frame_registers = in_dwarf_order(registers.all);
    // libc's system calls keep nothing in vector registers or below the stack pointer, and what is left over there
    // would hide leaks.
    thread.is_in_libc_call =
        registers.is_in_system_call && registers.pc >= board_.libc_start && registers.pc < board_.libc_end;
    if (!thread.is_in_libc_call) {
      thread.stack_pointer -= kRedZone;
      std::array<uint64_t, 2048> vectors{};
      const size_t bytes = read_registers(tid, kVectorSet, vectors.data(), sizeof vectors);
      std::copy_if(vectors.begin(), vectors.begin() + bytes / sizeof(uint64_t), std::back_inserter(thread.registers),
                   [](uint64_t word) { return word != 0; });
    }
    const auto peek = [&](size_t offset) {
      errno = 0;
      const long word = ptrace(PTRACE_PEEKDATA, tid, registers.thread_pointer + board_.signal_stack_offset + offset, 0);
      return errno == 0 ? static_cast<uint64_t>(word) : 0;
    };
    const protocol::SignalStack signal_stack{peek(offsetof(protocol::SignalStack, start)),
                                             peek(offsetof(protocol::SignalStack, bytes))};
    if (registers.sp - signal_stack.start < signal_stack.bytes) thread.stack_pointer = 0;
    return thread;
  }

  const ThreadList& list_;
  const protocol::StopBoard& board_;
  std::set<pid_t> seized_;
  std::set<pid_t> parents_;
  std::vector<Thread> threads_;
};

}  // namespace

bool PtraceStop::stop_others(std::vector<Thread>& threads, const std::function<bool()>& calls_off) {
  if ((!is_for_good_ && !kCanRestartCalls) || !platform::may_use_debugger_calls()) return false;
  std::future<std::optional<std::vector<Thread>>> stopped = stopped_.get_future();
  try {
    tracer_.emplace([this, known = threads, calls_off] { hold(known, calls_off); });
  } catch (const UserError&) {
    return false;
  }
  const std::optional<std::vector<Thread>> others = stopped.get();
  if (others) threads.insert(threads.end(), others->begin(), others->end());
  return others.has_value();
}

void PtraceStop::hold(const std::vector<Thread>& known, const std::function<bool()>& calls_off) {
  const WakeUpCall wake_up_call;
  Tracer tracer(list_, board_);
  try {
    list_.stop_all(
        known, [&](const ThreadList::Entry& thread) { return tracer.try_to_stop(thread); },
        [] { std::this_thread::sleep_for(std::chrono::microseconds(20)); });
    if (kCanRestartCalls && calls_off()) is_for_good_ = false;
    stopped_.set_value(tracer.take_threads());
  } catch (const NotAllowed&) {
    tracer.let_go();
    return stopped_.set_value(std::nullopt);
  } catch (const Undetermined&) {
    stopped_.set_exception(std::current_exception());
  }
  if (is_for_good_) return Tracer::await_ends();
  release_.get_future().wait();
  tracer.let_go();
}

}  // namespace tracelens::inspect
