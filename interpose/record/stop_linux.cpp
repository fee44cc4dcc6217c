#include <pthread.h>
#include <sys/syscall.h>
#include <ucontext.h>
#include <unistd.h>

#include <cstring>

#include "interpose/link/link.h"
#include "interpose/platform/interrupted_call_linux.h"
#include "interpose/protocol/sleep.h"
#include "interpose/record/stop.h"

#pragma weak makecontext  // musl has none.

namespace tracelens {
namespace {

using Handler = void (*)(int, siginfo_t*, void*);

platform::KernelAction libcs_action;

// False if the collector has shown no sign of life for two seconds.
bool sleep_through(protocol::StopBoard& board, uint32_t round) {
  constexpr uint64_t kNapNs = 100'000'000;
  constexpr int kSilentNaps = 20;
  const protocol::SessionPage& page = inherited.shared.session();
  uint32_t heartbeat = page.heartbeat;
  for (int silent = 0; board.round == round; ++silent) {
    if (page.heartbeat != heartbeat) heartbeat = page.heartbeat, silent = 0;
    if (silent == kSilentNaps || inherited.shared.header().closed != 0) return board.deserted = round, false;
    protocol::sleep_on(board.round, round, kNapNs);
  }
  return true;
}

// With a context that never runs. It is static, since the address must not be left on a stack.
void learn_fiber_end(protocol::StopBoard& board) {
  static ucontext_t context;
  alignas(16) static uintptr_t stack[16];
  if (makecontext == nullptr || board.fiber_end != 0) return;
  const ProcessLock lock;
  context.uc_stack = {.ss_sp = stack, .ss_size = sizeof stack};
  makecontext(&context, nullptr, 0);
  board.fiber_end = platform::SignalContext(&context).return_address();
}

void stand_still(const platform::SignalContext& context) {
  if (wiped_on_fork.status != Status::tracing) return;
  protocol::StopBoard& board = inherited.shared.header().stop;
  const uint32_t round = board.round;
  if (round == 0) return;
  // libc's system calls keep nothing in vector registers or below the stack pointer, and what is left over there
  // would hide leaks.
  const bool is_in_libc_call = inherited.libc.contains(context.pc()) && context.is_at_system_call();
  protocol::StoppedThread thread = describe_this_thread();
  thread.round = round;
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
    syscall(SYS_tgkill, platform::process_id(), platform::thread_id(), signal);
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
  const platform::ErrnoKeeper keeper;
  const platform::KernelAction ours =
      platform::action_with_signals_blocked(reinterpret_cast<uintptr_t>(on_stop_signal));
  if (const platform::KernelAction current = platform::exchange_action(protocol::kStopSignal, nullptr);
      current.handler != ours.handler) {
    libcs_action = current;
    // libc may have got in between.
    const platform::KernelAction replaced = platform::exchange_action(protocol::kStopSignal, &ours);
    if (replaced.handler != ours.handler) libcs_action = replaced;
  }
}

protocol::StoppedThread describe_this_thread() {
  learn_fiber_end(inherited.shared.header().stop);
  stack_t signal_stack{};
  syscall(SYS_sigaltstack, nullptr, &signal_stack);
  return {.tid = static_cast<uint64_t>(platform::thread_id()),
          .descriptor = uintptr_t(pthread_self()),
          .signal_stack = reinterpret_cast<uintptr_t>(signal_stack.ss_sp)};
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
