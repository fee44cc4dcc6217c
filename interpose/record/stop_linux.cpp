#include <pthread.h>
#include <sys/syscall.h>
#include <ucontext.h>
#include <unistd.h>

#include <cstring>

#include "interpose/link/link.h"
#include "interpose/platform/interrupted_call_linux.h"
#include "interpose/platform/seccomp_linux.h"
#include "interpose/platform/unversioned_linux.h"
#include "interpose/protocol/clock.h"
#include "interpose/protocol/sleep.h"
#include "interpose/record/stop.h"

// glibc has it from 2.32.
extern "C" __attribute__((weak, visibility("default"))) char __libc_single_threaded;  // NOLINT
TRACELENS_UNVERSIONED(__libc_single_threaded, __libc_single_threaded);

namespace tracelens {
namespace {

using Handler = void (*)(int, siginfo_t*, void*);

platform::KernelAction libcs_action;

// False if the collector has shown no sign of life for two seconds.
bool sleep_through(protocol::StopBoard& board, uint32_t round) {
  constexpr uint64_t kStopNapNs = 100'000'000;
  constexpr int kSilentNaps = 20;
  const protocol::SessionPage& page = inherited.shared.session();
  uint32_t heartbeat = page.heartbeat;
  uint64_t nap_began = protocol::monotonic_ns();
  for (int silent = 0; board.round == round;) {
    if (const uint32_t latest = page.heartbeat; std::exchange(heartbeat, latest) != latest) silent = 0;
    // At exit, the exiting thread is the one that gives up.
    const bool is_for_good = board.is_for_good != 0 && wiped_on_fork.has_begun_exit;
    if (!is_for_good && (silent >= kSilentNaps || inherited.shared.header().closed != 0)) {
      board.deserted = round;
      return false;
    }
    protocol::sleep_on(board.round, round, is_for_good ? 100 * kStopNapNs : kStopNapNs);
    if (const uint64_t time = protocol::monotonic_ns(); time - nap_began >= kStopNapNs) {
      nap_began = time;
      ++silent;
    }
  }
  return true;
}

platform::KernelAction actions_before_exit[32];

void park(int signal, siginfo_t* info, void* /*context*/) {
  // A child that was forked during the exit has a life of its own. A fault recurs by itself.
  if (!wiped_on_fork.has_begun_exit) {
    platform::exchange_action(signal, &actions_before_exit[signal]);
    if (info->si_code <= 0) protocol::system_call(SYS_tgkill, platform::process_id(), platform::thread_id(), signal);
    return;
  }
  static std::atomic<uint32_t> never;
  for (;;) protocol::sleep_on(never, 0, 1'000'000'000);
}

void stand_still(const platform::SignalContext& context) {
  if (wiped_on_fork.status != Status::tracing) return;
  protocol::StopBoard& board = inherited.shared.header().stop;
  const uint32_t round = board.round;
  if (round == 0) return;
  // libc's system calls keep nothing in vector registers or below the stack pointer, and what is left over there
  // would hide leaks.
  const bool is_in_libc_call = inherited.libc.contains(context.pc()) && context.is_at_system_call();
  protocol::StoppedThread thread{
      .round = round, .tid = static_cast<uint64_t>(platform::thread_id()), .descriptor = platform::thread_descriptor()};
  if (!context.is_on_signal_stack(context.sp())) {
    thread.stack_pointer = context.sp() - (is_in_libc_call ? 0 : platform::SignalContext::kRedZone);
  }
  thread.registers = reinterpret_cast<uintptr_t>(context.registers().data());
  thread.register_bytes = context.registers().size();
  thread.vectors = reinterpret_cast<uintptr_t>(context.vectors().data());
  thread.vector_bytes = is_in_libc_call ? 0 : context.vectors().size();
  for (uint64_t latest = board.latest;;) {
    thread.next = latest;
    if (board.latest.compare_exchange_weak(latest, reinterpret_cast<uintptr_t>(&thread))) break;
  }
  ++board.arrivals;
  protocol::wake(board.arrivals);
  sleep_through(board, round);
}

void pass_to_libc(int signal, siginfo_t* info, void* context) {
  if (libcs_action.handler == reinterpret_cast<uintptr_t>(SIG_DFL)) {
    platform::exchange_action(signal, &libcs_action);
    protocol::system_call(SYS_tgkill, platform::process_id(), platform::thread_id(), signal);
  } else if (libcs_action.handler != reinterpret_cast<uintptr_t>(SIG_IGN)) {
    reinterpret_cast<Handler>(libcs_action.handler)(signal, info, context);
  }
}

void on_stop_signal(int signal, siginfo_t* info, void* context) {
  protocol::StopOrder order;
  memcpy(static_cast<void*>(&order), info, sizeof order);
  if (order.code != SI_QUEUE || order.tag != protocol::StopOrder::kTag) return pass_to_libc(signal, info, context);
  platform::run_unnoticed(stand_still, platform::SignalContext(context), order);
}

}  // namespace

void listen_for_stops() {
  // `detach` could not take the handler out again, and `attach` has the right to ptrace.
  if (inherited.is_loaded_late) return;
  const platform::ErrnoKeeper keeper;
  const platform::KernelAction ours =
      platform::action_with_signals_blocked(reinterpret_cast<uintptr_t>(on_stop_signal));
  if (const platform::KernelAction current = platform::exchange_action(protocol::kStopSignal, nullptr);
      current.handler != ours.handler && platform::may_call(SYS_rt_sigaction)) {
    libcs_action = current;
    // libc may have got in between.
    const platform::KernelAction replaced = platform::exchange_action(protocol::kStopSignal, &ours);
    if (replaced.handler != ours.handler) libcs_action = replaced;
  }
}

void prepare_for_stops() {
  if (!inherited.has_joined) return;
  protocol::StopBoard& board = inherited.shared.header().stop;
  const auto thread_pointer = reinterpret_cast<uintptr_t>(__builtin_thread_pointer());
  board.cpu = protocol::kThisCpu;
  board.fiber_end = inherited.fiber_end;
  board.has_small_stacks = inherited.has_small_stacks ? 1 : 0;
  board.descriptor_offset = platform::thread_descriptor() - thread_pointer;
  board.signal_stack_offset = reinterpret_cast<uintptr_t>(&this_thread().signal_stack) - thread_pointer;
  board.libc_start = inherited.libc.start;
  board.libc_end = inherited.libc.end;
  board.finish_transfer = platform::SignalContext::finish_transfer();
  if (inherited.is_loaded_late) board.forbids_signal = 1;
  if (!platform::may_call(SYS_restart_syscall)) board.forbids_restart = 1;
  for (const long call : {SYS_gettid, SYS_futex, SYS_rt_sigreturn, SYS_rt_sigpending, SYS_rt_sigaction}) {
    if (!platform::may_call(call)) board.forbids_signal = 1;
  }
  if (!platform::may_call(SYS_rt_sigprocmask, SIG_SETMASK)) board.forbids_signal = 1;
}

void note_small_stack() {
  inherited.has_small_stacks = true;
  if (wiped_on_fork.status == Status::tracing) inherited.shared.header().stop.has_small_stacks = 1;
}

void park_crashing_threads() {
  if (&__libc_single_threaded != nullptr && __libc_single_threaded != 0) return;
  platform::KernelAction action = platform::action_with_signals_blocked(reinterpret_cast<uintptr_t>(park));
  action.mask &= ~(uint64_t{1} << (protocol::kStopSignal - 1));
  for (const int signal : {SIGSEGV, SIGBUS, SIGILL, SIGFPE, SIGABRT}) {
    actions_before_exit[signal] = platform::exchange_action(signal, nullptr);
    platform::exchange_action(signal, &action);
  }
}

// The collector opens its round and then reads the count, so one of the two sees the other.
ExecUnderWay::ExecUnderWay() {
  if (wiped_on_fork.status != Status::tracing || is_vfork_child()) return;
  const platform::ErrnoKeeper keeper;
  board_ = &inherited.shared.header().stop;
  ++board_->execs;
  if (const uint32_t round = board_->round; round != 0 && sleep_through(*board_, round)) {
    // A signal that was sent in that round is delivered on the way back from this, at the latest.
    platform::yield();
  }
}

ExecUnderWay::~ExecUnderWay() {
  if (board_ != nullptr) --board_->execs;
}

}  // namespace tracelens
